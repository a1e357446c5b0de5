// The command, run as a user runs it.
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, symlink, truncate, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { isSimulated } from '../../support/driver.js';
import { root, runNode, runProgram } from '../../support/program.js';
import { ofRates, preemptionOf, resultOf, split, withPreemption } from '../lab/results.js';

const { bin } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'));
const QUICK = ['--sms', '8', '--rate', '5000', '--requests', '300'];
const STACK = /^\s+at /m;

let folder: string;
const at = (name: string) => join(folder, name);
const execplace = (args: string[], env = {}) => runNode([bin.execplace, ...args], env);
const stored = async () => JSON.parse(await readFile(at('out.json'), 'utf8'));

async function sweepOf(source: string, ...args: string[]) {
  await writeFile(at('workload.mjs'), source);
  return execplace(['sweep', at('workload.mjs'), ...QUICK, '--out', at('out'), ...args]);
}

beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), 'execplace-lab-'));
});
afterEach(() => rm(folder, { recursive: true }));

test('execplace/lab exports its API and nothing else', async () => {
  const printed = await runProgram("print(Object.keys(await import('execplace/lab')))");
  expect(printed).toEqual([['info', 'report', 'startTrace', 'sweep']]);
});

test('only execplace/lab loads valibot', async () => {
  const hook = `export function resolve(specifier, context, next) {
    if (specifier === 'valibot') throw new Error('loads valibot');
    return next(specifier, context);
  }`;
  const program = `
    import { register } from 'node:module';
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    for (const entry of ['', '/places', '/python', '/c', '/pool', '/lab'])
      await import('execplace' + entry).catch(({ message }) => console.log('execplace' + entry, message));`;
  expect(await runNode(['--input-type=module', '-e', program])).toMatchObject({
    status: 0,
    stdout: 'execplace/lab loads valibot\n',
  });
});

test('--help needs no driver, and gives the exit codes', async () => {
  const outcome = await execplace(['sweep', '--help'], { EXECPLACE_DRIVER: 'none' });
  expect(outcome).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringMatching(/^Usage.*Exit codes/s),
  });
});

test.each([
  [[], /Name a command/],
  [['swep'], /no command 'swep'/],
  [['info', '--p99', '1ms'], /info has no option --p99/],
  [['sweep', 'a.mjs', '--fast'], /Unknown option '--fast'/],
  [['sweep'], /takes a workload module, but got none/],
  [['sweep', 'a.mjs', '--p99', '500'], /--p99 must be a time .* unit/],
  [['sweep', 'a.mjs', '--requests', '50'], /--requests .* at least 300/],
  [['sweep', 'a.mjs', '--sms', '8,,16'], /--sms must be a whole number/],
  [['sweep', 'a.mjs', '--rate', '100,,200'], /--rate must be a number .* but got ''/],
  [['sweep', 'a\x1b[2J.mjs'], /Cannot read a\\u001b\[2J.mjs: no such file/],
  [['report', 'README.md'], /README.md is not JSON/],
  [['report', 'package.json'], /Cannot use package.json: .*format/],
])('%j is a mistake', async (args, message) => {
  const { status, stdout, stderr } = await execplace(args);
  expect({ status, stdout, stderr }).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
  expect(stderr).not.toMatch(STACK);
});

describe('info', () => {
  test('an old driver and a missing compiler each get their remedy', async () => {
    const { status, stdout } = await execplace(['info'], {
      EXECPLACE_DRIVER: 'simulator',
      EXECPLACE_SIMULATOR_WITHOUT: 'cuCtxGetDevResource,cuGreenCtxCreate',
      CXX: 'no-such-compiler',
    });
    expect(status).toBe(3);
    expect(stdout).toMatch(/132 SMs.*Partitions +none.*not a GPU.*CUDA 12.4 or later.*Install g\+\+/s);
  });

  test('so does a missing driver', async () => {
    const env = { EXECPLACE_DRIVER: 'cuda', CUDA_VISIBLE_DEVICES: '', CXX: 'no-such-compiler' };
    const { status, stdout } = await execplace(['info', '--json'], env);
    expect(status).toBe(3);
    expect(JSON.parse(stdout)).toMatchObject({
      driver: null,
      devices: [],
      problems: [
        { part: 'driver', message: expect.stringContaining('Install the NVIDIA driver') },
        { part: 'compiler' },
      ],
    });
  });
});

describe('sweep', () => {
  test('the example checks out, and its report can be made again', async () => {
    const options = ['--sms', '16', '--rate', '1000', '--requests', '300', '--out', at('out')];
    const { status, stdout, stderr } = await execplace(['sweep', 'examples/sweep/workload.mjs', ...options]);
    expect(status, stderr).toBe(0);
    expect(stderr).toMatch(
      /\[1\/4\] No partition\n\[2\/4\] Priority only\n\[3\/4\] 16 \+ \d+ SMs\n\[4\/4\] Preemption\nWrote /,
    );

    const page = await readFile(at('out.html'), 'utf8');
    const { simulated, trials, preemption } = await stored();
    const admissions = [stdout, stderr, page].map((text) => text.includes('times are not a GPU'));
    expect([simulated, ...admissions]).toEqual(Array(4).fill(isSimulated));
    expect(trials[2].tasks.map(({ name }) => name)).toEqual(['binarize', 'search', 'pick', 'stretch']);
    expect(preemption.longestUncuttable.name).toBe('stretch');
    expect(stdout).toMatch(/^Preemption +[\d.]+ /m);

    expect(await execplace(['report', at('out.json'), '--out', at('new/again')])).toMatchObject({
      status: 0,
      stdout,
    });
    expect(await readFile(at('new/again.html'), 'utf8')).toBe(page);
  });

  test('the example with short tasks checks out, and has none that cannot be cut', async () => {
    const options = ['--sms', '16', '--rate', '2000', '--requests', '300', '--out', at('out')];
    const { status, stderr } = await execplace(['sweep', 'examples/sweep/short-tasks.mjs', ...options]);
    expect(status, stderr).toBe(0);
    const { tasks, longestUncuttable } = (await stored()).preemption;
    expect([tasks.at(-1).name, longestUncuttable]).toEqual(['stretch', null]);
  });

  test('with --json, stdout has the result alone, and a missed target is exit code 3', async () => {
    const source =
      "console.log('chatter'); setInterval(() => {}, 1000); export default { urgent() {}, bulk() {} };";
    const { status, stdout, stderr } = await sweepOf(
      source,
      '--json',
      '--p99',
      '0.001us',
      '--rate',
      '20000,10000',
    );
    expect(status).toBe(3);
    expect(stderr).toContain('chatter');
    expect(JSON.parse(stdout)).toEqual({ ...(await stored()), complete: true, recommendedSms: null });
    expect(stderr).toContain('[8/8] Preemption, at 10,000 requests a second');
  });

  test.each([
    ['Ctrl-C', "process.kill(process.ppid, 'SIGINT'); for (;;);", 130, /Stopped by SIGINT/],
    ['an error', 'scope.on(null);', 1, /bulk\(\) failed: on's place.*\n {2}in workload.mjs:3\n/],
    ['a stray rejection', "Promise.reject(new Error('stray'));", 1, /The workload threw: Error: stray/],
    ['an exit', 'process.exit(0);', 1, /ended early, with exit code 0/],
    ['a loop that never yields', 'for (;;) await null;', 1, /kept the event loop from turning for 1 s/],
  ])('%s loses no finished trial', async (_, statement, code, message) => {
    const source = `export function urgent() {}
      export async function bulk(scope, place) {
        if (place.kind === 'green') { ${statement} }
      }`;
    // An exit can itself take a second on a GPU.
    const timeout = statement.includes('await null') ? '1s' : '30s';
    const { status, stdout, stderr } = await sweepOf(source, '--timeout', timeout);
    expect({ status, stderr }).toEqual({ status: code, stderr: expect.stringMatching(message) });
    expect(stderr).not.toMatch(STACK);
    expect(stdout).toContain('ended after 2 of 4 trials');
    expect(await stored()).toMatchObject({ complete: false, trials: { length: 2 } });
    expect((await readdir(folder)).sort()).toEqual(['out.html', 'out.json', 'workload.mjs']);
  });

  test.each([
    ['export function urgent( {', /Loading workload.mjs failed: Unexpected end.*try: node /],
    ["import './absent.mjs';", /Cannot find module .*absent.mjs/],
    ['export function urgent() {}', /must export a function bulk/],
  ])('the workload `%s` is a mistake, and leaves an earlier result alone', async (source, message) => {
    await writeFile(at('out.json'), JSON.stringify(resultOf()));
    const { status, stdout } = await sweepOf(source, '--json');
    expect(status).toBe(2);
    expect(JSON.parse(stdout)).toEqual({
      error: { code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) },
    });
    expect(await stored()).toEqual(resultOf());
  });

  test('a file that only mentions the format is not replaced', async () => {
    const text = '{ "name": "execplace-sweep" }';
    await writeFile(at('out.json'), text);
    expect(await sweepOf('export function urgent() {} export function bulk() {}')).toMatchObject({
      status: 2,
    });
    expect(await readFile(at('out.json'), 'utf8')).toBe(text);
  });

  test.each([
    ['notes', /notes.html: it exists, and no sweep made it/],
    ['notes.html/out', /not a directory/],
  ])('--out %s is refused before the workload is loaded', async (out, message) => {
    await writeFile(at('notes.html'), 'mine');
    const source = `(await import('node:fs')).writeFileSync(${JSON.stringify(at('loaded'))}, '');`;
    expect(await sweepOf(source, '--out', at(out))).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
    expect([existsSync(at('loaded')), await readFile(at('notes.html'), 'utf8')]).toEqual([false, 'mine']);
  });
});

test('report never puts its page in the place of a stored sweep', async () => {
  await writeFile(at('out.json'), JSON.stringify(resultOf()));
  await symlink('out.json', at('out.html'));
  expect(await execplace(['report', at('out.json')])).toMatchObject({ status: 2 });
  expect(await stored()).toEqual(resultOf());
});

test('a sweep of a later version is a mistake in a file, and no failure', async () => {
  await writeFile(at('out.json'), JSON.stringify({ ...resultOf(), version: 2 }));
  const { status, stderr } = await execplace(['report', at('out.json')]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('Update execplace') });
});

test('report --json gives every field of the format, and no other', async () => {
  const result = resultOf(null);
  const extended = { ...result, power: 1, trials: result.trials.map((trial) => ({ ...trial, power: 1 })) };
  await writeFile(at('out.json'), JSON.stringify(extended));
  const { stdout } = await execplace(['report', at('out.json'), '--json']);
  expect(JSON.parse(stdout)).toEqual(result);
});

test('report gives each rate its verdict, and exit code 3 if one has no partition, whatever preemption does', async () => {
  const rateWith = (...splits) => withPreemption(resultOf(1, splits), preemptionOf(0.5, 130));
  await writeFile(at('out.json'), JSON.stringify(ofRates(rateWith(split(8, 0.9)), rateWith(split(8, 2)))));
  const { status, stdout } = await execplace(['report', at('out.json')]);
  expect(status).toBe(3);
  expect(stdout).toMatch(
    /^At 500 requests a second:.*meets\nPreemption .*recommended\n.*^At 1,000 requests a second:.*misses\nPreemption .*^For all rates: make the bulk work preemptible/ms,
  );
});

test('report judges a stored sweep by another target, and leaves the JSON as it is', async () => {
  const text = `\uFEFF${JSON.stringify(resultOf(), null, 2).replaceAll('\n', '\r\n')}`;
  await writeFile(at('out.json'), text);
  const met = await execplace(['report', at('out.json'), '--p99', '500us', '--json']);
  expect([met.status, JSON.parse(met.stdout).recommendedSms]).toEqual([0, 32]);
  const missed = await execplace(['report', at('out.json'), '--p99', '0.3ms']);
  expect(missed).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('No partition size meets a p99 of 300 µs'),
  });
  expect(await readFile(at('out.html'), 'utf8')).toContain('No partition size meets');
  expect(await readFile(at('out.json'), 'utf8')).toBe(text);
});

describe('a sweep with an unruly workload or extreme numbers', () => {
  const IDLE = 'export function urgent() {} export function bulk() {}';

  test('a timeout beyond what a timer holds is as good as none', async () => {
    const source = `await new Promise((resolve) => setTimeout(resolve, 50)); ${IDLE}`;
    const { status, stderr } = await sweepOf(source, '--timeout', '9999999s', '--p99', `${'9'.repeat(300)}s`);
    expect({ status, stderr }).toEqual({ status: 0, stderr: expect.not.stringContaining('Warning') });
  });

  test.each([
    [['--rate', '1e-300'], /rate must be at least/],
    [
      ['--sms', Array(60_000).fill(8).join(), '--sms', Array(60_000).fill(8).join()],
      /sms may have at most 1024/,
    ],
  ])('a value that no sweep can use is refused by name (%#)', async (args, message) => {
    expect(await sweepOf(IDLE, ...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });

  test("whatever it does with Node.js's channel, the sweep runs", async () => {
    const { status, stderr } = await sweepOf(`
      import { writeSync } from 'node:fs';
      for (const message of [null, 'ready', { type: 'done' }, { type: 'progress' }, { type: 'failed' }])
        process.send(message);
      writeSync(3, 'not JSON\\n');
      process.disconnect();
      process.send = undefined;
      ${IDLE}`);
    expect(status, stderr).toBe(0);
    expect(await stored()).toMatchObject({ complete: true });
  });

  test.each([
    ["writeSync(4, 'null\\n')", /wrote to file descriptor 4/],
    ['closeSync(4)', /closed file descriptor 4/],
  ])('%s is named', async (call, message) => {
    const { status, stderr } = await sweepOf(`(await import('node:fs')).${call}; ${IDLE}`);
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(message) });
    expect(stderr).not.toMatch(STACK);
  });
});

test('a file too large for a sweep is refused, and not replaced', async () => {
  await writeFile(at('out.json'), 'mine');
  await truncate(at('out.json'), 2 ** 32);
  expect(await execplace(['report', at('out.json')])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/too large. The limit is 256 MiB/),
  });
  expect(await sweepOf('')).toMatchObject({ status: 2, stderr: expect.stringContaining('no sweep made it') });
});
