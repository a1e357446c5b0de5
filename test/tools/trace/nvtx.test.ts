// A process attaches to its profiler once, so each test has a process of its own.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { runProgram } from '../../support/program.js';

const folder = mkdtempSync(join(tmpdir(), 'execplace-nvtx-'));
afterAll(() => rmSync(folder, { recursive: true }));

const profiler = join(folder, 'profiler.so');
const headers = join(process.env.CUDA_PATH ?? '/usr/local/cuda', 'include');
const flags = ['-Wall', '-Wextra', '-Werror', '-shared', '-fPIC', '-isystem', headers];
execFileSync('cc', [...flags, join(import.meta.dirname, 'profiler.c'), '-ldl', '-o', profiler]);

/** What the profiler heard while `work` was traced, and the trace's number of spans. */
async function profile(work, { nvtx = true, env = {} } = {}) {
  const printed = await runProgram(
    `import { CBody } from 'execplace/c';
    import koffi from 'koffi';
    import { startTrace } from './dist/src/tools/trace/index.js';
    const [device, host] = [ExecPlace.device(0), ExecPlace.host()];
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const tracing = startTrace(scheduler, { nvtx: ${nvtx} });
    ${work}
    const { spans } = await tracing.stop();
    scheduler.on(device, { name: 'untraced' }).launch(add, one, x.readWrite(), 1);
    await scheduler.close();
    print(spans.length);`,
    { NVTX_INJECTION64_PATH: profiler, ...env },
  );
  const spans = printed.pop();
  const calls = printed.map(([call, thread, hex]) => `${thread} ${call} ${Buffer.from(hex, 'hex')}`.trim());
  return { calls, spans };
}

const launch = 'scheduler.on(device).launch(add, one, x.readWrite(), 1);';

test('a preemptible task has no range for each time that the lane finds no slice for it', async () => {
  const { calls } = await profile(`
    (await import('./dist/native/binding.js')).addon.setSlicing(0.01, 0.05);
    const bulk = scheduler.on(device, { preemptible: true });
    for (let i = 0; i < 20; i++) bulk.launch(add, { grid: 256, block: 64 }, x.readWrite(), 0);`);
  const ranges = calls.filter((call) => call === 'lane push add').length;
  expect(ranges).toBeGreaterThanOrEqual(20);
  expect(ranges).toBeLessThanOrEqual(40);
});

test('each span is a range, on the thread that enqueues its work', async () => {
  const { calls, spans } = await profile(`
    const owner = koffi.load(${JSON.stringify(profiler)});
    const body = CBody.from(koffi.address(owner.symbol('body', 'void*')), { owner });
    ${launch}
    await scheduler.on(device, { name: 'in C' }).run([x.readWrite()], body).done;
    await scheduler.on(device).run([x.readWrite()], function inJavaScript() {}).done;
    await scheduler.on(host).run([x.read()], async function atHost() {}).done;
    await scheduler.on(device).run([], function failing() { throw 0; }).done.catch(() => {});
    await (await scheduler.record(() => { ${launch} })).launch().done;`);

  const pushed = (thread, name, ...inside) => [`${thread} push ${name}`, ...inside, `${thread} pop`];
  expect(calls).toEqual([
    'main attach',
    ...pushed('lane', 'fill of data #1 (int32[1])'),
    ...pushed('lane', 'add'),
    ...pushed('lane', 'in C', 'lane body'),
    ...pushed('main', 'inJavaScript'),
    ...pushed('lane', 'download of data #1 (int32[1])'),
    'main start atHost',
    'main end atHost',
    ...pushed('main', 'failing'),
    ...pushed('lane', 'recorded graph'),
  ]);
  expect(spans).toBe(8);
});

test('a name reaches the profiler as one line of UTF-8, whole up to 200 characters', async () => {
  const labels = new Map([
    ['"a\\b" <script> %s%n größe 🙂', '"a\\b" <script> %s%n größe 🙂'],
    ['before\0after\nbelow', 'before␀after␊below'],
    ['lone \ud800 half', 'lone \ufffd half'],
    ['é'.repeat(200), 'é'.repeat(200)],
    ['é'.repeat(5000), `${'é'.repeat(199)}…`],
  ]);
  const { calls } = await profile(`
    for (const name of ${JSON.stringify([...labels.keys()])})
      scheduler.on(device, { name }).launch(add, one, x.readWrite(), 1);
    if ((await x.get())[0] !== ${labels.size}) throw new Error('A label has displaced an argument');`);
  expect(calls.filter((call) => call.startsWith('lane push')).slice(1, -1)).toEqual(
    [...labels.values()].map((label) => `lane push ${label}`),
  );
});

test.each([
  ['is not asked for', { nvtx: false }, []],
  ['has no profiler', { env: { NVTX_INJECTION64_PATH: '' } }, []],
  ['has a path to nothing', { env: { NVTX_INJECTION64_PATH: join(folder, 'missing.so') } }, []],
  ['has a library that is no profiler', { env: { NVTX_INJECTION64_PATH: 'libm.so.6' } }, []],
  ['has a profiler that declines', { env: { PROFILER_DECLINES: '1' } }, ['main attach']],
])('where NVTX %s, a trace has its spans and no ranges', async (_, options, calls) => {
  expect(await profile(launch, options)).toEqual({ calls, spans: 2 });
});
