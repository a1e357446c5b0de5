import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Python } from 'execplace/python';
import { afterAll, describe, expect, test } from 'vitest';
import { driverPath, isSimulated } from '../../support/driver.js';
import { expectRejection } from '../../support/fixtures.js';
import { root, runNode, runProgram } from '../../support/program.js';
import { hasPackages, pythonPath } from '../../support/python.js';

// For .ci/sanitize. Python keeps our pointers as numbers, so a leak check would take what it holds for lost.
process.env.LSAN_OPTIONS = 'detect_leaks=0';

const folder = mkdtempSync(join(tmpdir(), 'execplace-python-'));
afterAll(() => rmSync(folder, { recursive: true }));

function script(name, text) {
  writeFileSync(join(folder, name), `#!/bin/sh\n${text}\n`);
  chmodSync(join(folder, name), 0o755);
  return join(folder, name);
}

test('a missing or unfit interpreter is named, with the remedy', async () => {
  const refuses = (path, message) => expectRejection(Python.open({ path }), 'UNSUPPORTED', message);
  const answering = (change) => {
    const findings = {
      executable: 'py',
      version: '3.12.1',
      isRecent: true,
      hasCtypes: true,
      libraries: ['/no.so'],
    };
    return script('fake', `echo '${JSON.stringify({ ...findings, ...change })}'`);
  };
  await refuses(join(folder, 'absent'), /ENOENT.*Install Python 3.9 or later, or give Python.open the path/);
  await refuses(script('other', 'echo hello'), /did not answer as Python does/);
  await refuses(answering({ isRecent: false, version: '3.8.1' }), /Python 3.8.1. Use CPython 3.9/);
  await refuses(answering({}), /no shared library, such as \/no.so.*install libpython3.12;/);
  await refuses(answering({ libraries: [script('library', '')] }), /Cannot embed py: .*library/);
  await expectRejection(Python.open({ path: 3 }), 'INVALID_ARGUMENT');

  const [failure] = await runProgram(
    `const { Python } = await import('execplace/python'); print(await failureOf(() => Python.open()));`,
    { PATH: folder },
  );
  expect(failure).toMatch(/^UNSUPPORTED Cannot run 'python3'/);
});

describe.skipIf(!hasPackages('numpy'))('with Python', () => {
  const OPEN = `
    const { Python } = await import('execplace/python');
    const python = await Python.open({ path: process.env.PYTHON });
    const plain = await python.import('test/bindings/python/plain.py');
  `;
  const env = { PYTHON: pythonPath };

  test('a virtual environment is found through PATH or by its folder, and a second interpreter is BUSY', async () => {
    const environment = join(folder, 'a venv');
    execFileSync(pythonPath, ['-m', 'venv', '--without-pip', environment]);
    const ask = ['-c', 'import sysconfig; print(sysconfig.get_path("purelib"), end="")'];
    writeFileSync(
      join(String(execFileSync(join(environment, 'bin/python3'), ask)), 'only_here.py'),
      'answer = 42',
    );
    const program = `
      const { Python } = await import('execplace/python');
      const python = await Python.open({ path: process.env.CHOSEN });
      print([await (await python.import('sys')).get('prefix'), await (await python.import('only_here')).get('answer')]);
      print(await failureOf(() => Python.open({ path: process.env.OTHER })));`;
    const OTHER = String(execFileSync(pythonPath, ['-c', 'import sys; print(sys.executable, end="")']));
    for (const choice of [{ PATH: `${environment}/bin:${process.env.PATH}` }, { CHOSEN: environment }]) {
      expect(await runProgram(program, { ...choice, OTHER })).toEqual([
        [environment, 42],
        expect.stringMatching(/^BUSY .*a process has one interpreter/),
      ]);
    }
  });

  test('a pending body keeps the process alive, what Python prints arrives, and idle threads let it end', async () => {
    const printed = await runProgram(
      `${OPEN}
      await plain.call('execute', 'globals()["late"] = lambda x: [time.sleep(0.2), kept.append(x), print(7)]');
      const scheduler = new Scheduler();
      const x = counter(scheduler);
      for (const place of [ExecPlace.host(), ExecPlace.device(0)]) scheduler.on(place).run([x.readWrite()], await plain.body('late'));`,
      env,
    );
    expect(printed).toEqual([7, 7]);
  });

  test('process.exit with a body under way ends cleanly', async () => {
    const printed = await runProgram(
      `${OPEN}
      const { places } = await ExecPlace.device(0).split([8]);
      const scheduler = new Scheduler();
      const nap = await plain.body('nap');
      const tasks = Array.from({ length: 500 }, () => scheduler.on(places[0]).run([], nap));
      print(await tasks[3].done);
      process.exit(0);`,
      env,
    );
    expect(printed).toEqual([null]);
  });

  test("files in the working directory do not stand in for the bridge's modules, and can be imported", async () => {
    writeFileSync(join(folder, 'numbers.py'), 'raise SystemExit');
    writeFileSync(join(folder, 'local.py'), 'answer = 42');
    const printed = await runProgram(
      `const { Python } = await import('execplace/python');
      process.chdir(process.env.FOLDER);
      const python = await Python.open({ path: process.env.PYTHON });
      print(await (await python.import('local')).get('answer'));`,
      { ...env, FOLDER: folder },
    );
    expect(printed).toEqual([42]);
  });

  test('all that Python prints gets through a full pipe', () => {
    const program = `console.log(); ${OPEN} await plain.call('execute', 'print("x" * 299_998)');`;
    const pipeline = '"$0" --input-type=module -e "$1" | (sleep 1.5; wc -c)';
    const options = { cwd: root, env: { ...process.env, ...env }, encoding: 'utf8' };
    expect(execFileSync('sh', ['-c', pipeline, process.execPath, program], options)).toBe('300000\n');
  });

  test("an array that a terminated Worker had adopted lasts until that Worker's body has returned", async () => {
    const printed = await runProgram(
      `${OPEN}
      const { Worker } = await import('node:worker_threads');
      await plain.call('execute', 'globals()["late"] = lambda x: [linger(), x.fill(1), kept.append(int(x.sum()))]');
      const worker = new Worker(\`(async () => {
        const { ExecPlace, Scheduler } = await import('execplace');
        ${OPEN}
        const scheduler = new Scheduler();
        const x = await (await plain.call('make_array', 'int32', [2 ** 24])).toData(scheduler);
        scheduler.on(ExecPlace.host()).run([x.readWrite()], await plain.body('late', { tensors: 'numpy' }));
      })()\`, { eval: true, execArgv: [] });
      const until = async (source) => {
        for (let naps = 0; !(await plain.call('evaluate', source)); naps++) {
          if (naps === 5000) throw new Error('Timed out waiting for ' + source);
          await plain.call('nap');
        }
      };
      await until('entered.is_set()');
      await worker.terminate();
      for (let i = 0; i < 50; i++) await plain.call('nap');
      await plain.call('evaluate', 'opened.set()');
      await until('len(kept) == 2 and kept[0]() is None');
      print(await plain.call('evaluate', '[kept[0](), kept[1]]'));`,
      env,
    );
    expect(printed).toEqual([[null, 2 ** 24]]);
  });

  test.skipIf(!isSimulated).each([
    ['with an open capture', 'opened.set()', 'tasks[3].done'],
    ['in mid-capture', 'None', 'until("entered.is_set()")'],
  ])(
    'a Worker that is terminated %s gives back its thread, streams and memory, and others can capture',
    async (_, first, moment) => {
      const DRIVEN = `
      const { Python } = await import('execplace/python');
      const python = await Python.open({ path: process.env.PYTHON });
      const driven = await python.import('test/bindings/python/driven.py');
      const evaluate = (source) => driven.call('evaluate', source);
      const until = async (source) => {
        while (!(await evaluate(source))) await new Promise((resolve) => setTimeout(resolve, 1));
      };
      const submit = async (scheduler, place) => {
        const body = await driven.body('linger_in_capture', { capture: true });
        const x = scheduler.data({ dtype: 'int32', shape: [1] });
        return { x, tasks: [1, 2, 3, 4].map(() => scheduler.on(place).run([x.write()], body)) };
      };`;
      const printed = await runProgram(
        `${DRIVEN}
      const { Worker } = await import('node:worker_threads');
      const { once } = await import('node:events');
      await driven.call('reset', process.env.DRIVER);
      await evaluate('${first}');
      const partition = await ExecPlace.device(0).split([8]);
      const worker = new Worker(\`(async () => {
        const { parentPort, workerData } = await import('node:worker_threads');
        const { ExecPlace, Scheduler } = await import('execplace');
        ${DRIVEN}
        const { tasks } = await submit(new Scheduler(), ExecPlace.fromContext(workerData));
        await ${moment};
        parentPort.on('message', () => tasks).postMessage(null);
      })()\`, { eval: true, execArgv: [], workerData: partition.places[0].context });
      await once(worker, 'message');
      await worker.terminate();
      await evaluate('opened.set()');
      await until('len(__import__("sys")._current_frames()) == 1');

      const scheduler = new Scheduler();
      const { x } = await submit(scheduler, partition.places[0]);
      print([(await x.get())[0], await driven.call('kinds')]);
      await scheduler.close();
      await partition.close();
      print(await driven.call('live', 'greenContexts', 'streams', 'allocations', 'graphExecs'));`,
        { ...env, DRIVER: driverPath },
      );
      expect(printed).toEqual([
        [7, 'eeceec'],
        [0, 0, 0, 0],
      ]);
    },
  );

  test("Ctrl-C stays Node.js's", async () => {
    const program = `process.on('SIGINT', () => {}).removeAllListeners('SIGINT');
      ${OPEN} process.kill(process.pid, 'SIGINT'); setTimeout(() => {}, 10_000);`;
    expect(await runNode(['--input-type=module', '-e', program], env)).toMatchObject({
      signal: 'SIGINT',
      stderr: '',
    });
  });

  test('Workers share the interpreter, and may be terminated in mid-body', async () => {
    const printed = await runProgram(
      `${OPEN}
      const { Worker } = await import('node:worker_threads');
      const { once } = await import('node:events');
      const partition = await ExecPlace.device(0).split([8]);
      const source = \`(async () => {
        const { parentPort, workerData } = await import('node:worker_threads');
        const { ExecPlace, Scheduler } = await import('execplace');
        ${OPEN}
        const scheduler = new Scheduler();
        const nap = (await plain.body('nap')).with(await plain.call('Counter', 0));
        const places = [ExecPlace.fromContext(workerData), ExecPlace.host()];
        const tasks = Array.from({ length: 24 }, (_, i) =>
          scheduler.on(places[i % 2]).run([scheduler.data(new Int32Array(1)).readWrite()], nap));
        parentPort.postMessage(await tasks[0].done);
      })()\`;
      for (let round = 0; round < 4; round++) {
        await Promise.all([1, 2].map(async () => {
          const worker = new Worker(source, { eval: true, execArgv: [], workerData: partition.places[0].context });
          await once(worker, 'message');
          await worker.terminate();
        }));
      }
      await partition.close();
      const left = () => plain.call('evaluate', '[len(Counter.alive), len(sys._current_frames())]');
      for (let i = 0; i < 1000 && String(await left()) !== '0,1'; i++) await plain.call('nap');
      print(await left());`,
      env,
    );
    expect(printed).toEqual([[0, 1]]);
  });
});
