// What shows only in a process of its own: its start, its end and faults.
import { expect, test } from 'vitest';
import { runProgram } from './support/program.js';

const COMPILE_SPIN = `await Kernel.compile({ name: 'spin', params: ['uint64'], source: \`
  __device__ unsigned long long now() { unsigned long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
  extern "C" __global__ void spin(unsigned long long ns) { for (auto start = now(); now() - start < ns;) __nanosleep(100000); }\` })`;

test('kernels compiled before any device is open are checked, and load at their first launch', async () => {
  const printed = await runProgram(`
    print(await failureOf(() => Kernel.compile({ name: 'k', params: ['int8'], source: '__global__ void k(int) {}' })));
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = counter(scheduler);
    const partition = await ExecPlace.device(0).split([16]);
    scheduler.on(partition.places[0]).launch(add, one, x.readWrite(), 3);
    print((await x.get())[0]);`);
  expect(printed).toEqual([expect.stringMatching(/^INVALID_ARGUMENT .*has 4 bytes/), 3]);
});

test('pending work keeps the process alive, and an idle scheduler neither does nor runs', async () => {
  const printed = await runProgram(`
    import { readdirSync, readFileSync } from 'node:fs';
    const scheduler = new Scheduler();
    const device = ExecPlace.device(0);
    const lanes = () => readdirSync('/proc/self/task').map((id) => readFileSync('/proc/self/task/' + id + '/status', 'utf8'))
      .filter((status) => status.includes('execplace lane')).map((status) => status.match(/^(State|\\w+_switches):.*/gm).join());
    const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
    scheduler.on(device).launch(${COMPILE_SPIN}, one, 2e8).done.then(async () => {
      await pause();
      const before = lanes();
      await pause();
      print([before.length, before[0].includes('sleeping'), before[0] === lanes()[0]]);
    });`);
  expect(printed).toEqual([[1, true, true]]);
});

test('process.exit with work in flight and a compilation under way ends cleanly', async () => {
  const printed = await runProgram(`
    const scheduler = new Scheduler();
    const executor = scheduler.on(ExecPlace.device(0));
    const spin = ${COMPILE_SPIN};
    for (let i = 0; i < 20000; i++) executor.launch(spin, one, 1e5);
    compileAdd();
    setTimeout(() => { print('leaving'); process.exit(0); }, 10);`);
  expect(printed).toEqual(['leaving']);
});

test('a loop that was submitted before its kernel was loaded replays', async () => {
  const printed = await runProgram(`
    const add = await compileAdd();
    const scheduler = new Scheduler();
    const x = scheduler.data(new Int32Array(2));
    for (let i = 0; i < 20_000; i++) scheduler.on(ExecPlace.device(0)).launch(add, { grid: 1, block: 1 + i % 2 }, x.readWrite(), 1);
    print([...await x.get(), scheduler.stats().replayedTasks > 15_000]);
    await scheduler.close();`);
  expect(printed).toEqual([[20_000, 10_000, true]]);
});
