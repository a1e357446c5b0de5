import { readdirSync, readFileSync } from 'node:fs';
import { ExecPlace, Kernel, Scheduler } from 'execplace';
import koffi from 'koffi';
import { expect, test, vi } from 'vitest';
import { cu, isSimulated, simulator } from '../../support/driver.js';
import { compileStep, counter, newScheduler, one, read, stepped } from '../../support/fixtures.js';
import { range } from '../../support/pipelines.js';

vi.mock('node:os', async (original) => ({ ...(await original()), availableParallelism: () => 16 }));

const device = ExecPlace.device(0);
const step = await compileStep();
const ROUNDS = 8;

function statusOf(thread) {
  try {
    return readFileSync(`/proc/self/task/${thread}/status`, 'utf8');
  } catch {
    return ''; // it has ended
  }
}

/** For each helper, once they have all come to rest: how often it has gone to sleep. */
async function helperSleeps() {
  let before: string | undefined;
  const look = () => {
    const helpers = readdirSync('/proc/self/task')
      .map(statusOf)
      .filter((status) => status.includes('execplace help'));
    const sleeps = helpers.map((status) => status.match(/^voluntary_ctxt_switches:\s*(\d+)/m)[1]);
    const isAtRest = helpers.every((status) => status.includes('sleeping')) && before === sleeps.join();
    before = sleeps.join();
    return isAtRest && sleeps;
  };
  return vi.waitUntil(look, { timeout: 20_000, interval: 10 });
}

/** Rounds of launches on cells of their own. `inputOf` gives the index of another cell that a launch reads. */
async function workload(scheduler, { width = 32, options = {}, inputOf = undefined } = {}) {
  const gpu = scheduler.on(device, options);
  const cells = range(width).map(() => counter(scheduler));
  const expected = cells.map(() => 0);
  for (const cell of cells) gpu.launch(step, one, cell.readWrite(), true, null, 0);
  await scheduler.wait();
  const burst = () => {
    for (let salt = 0; salt < 256; salt++) {
      const [index, input] = [salt % width, inputOf?.(salt % width)];
      gpu.launch(step, one, cells[index].readWrite(), true, cells[input]?.read() ?? null, salt);
      expected[index] = stepped(expected[index], expected[input] ?? 0, salt);
    }
    return scheduler.wait();
  };
  const check = async () => expect(await Promise.all(cells.map(read))).toEqual(expected);
  return { burst, check };
}

/** A lane that happens to keep up needs no help, so this goes on until one has not. */
async function untilHelped(burst) {
  const before = (await helperSleeps()).join();
  const isHelped = async () => {
    await burst();
    const sleeps = await helperSleeps();
    return sleeps.length === 3 && sleeps.join() !== before;
  };
  await vi.waitUntil(isHelped, { timeout: 30_000, interval: 1 });
}

test('independent launches get three helpers, which all lanes share, and which sleep afterwards', async () => {
  for (const scheduler of range(2).map(() => newScheduler({ replay: 'off' }))) {
    const { burst, check } = await workload(scheduler);
    await untilHelped(burst);
    await Promise.all(range(ROUNDS).map(burst));
    await check();
  }
  expect(await helperSleeps()).toHaveLength(3);
});

test.each([
  ['a chain', { width: 1 }],
  ['preemptible work', { options: { preemptible: true } }],
])('no helper is woken for %s', async (_, shape) => {
  const { burst, check } = await workload(newScheduler({ replay: 'off' }), shape);
  const before = await helperSleeps();
  for (let round = 0; round < ROUNDS; round++) await burst();
  expect(await helperSleeps()).toEqual(before);
  await check();
});

// Which stream a launch gets depends on what has finished, so a round may happen to have few waits.
test('helpers are seldom woken for streams that keep waiting for each other', async () => {
  const inputOf = (index) => (index + 29) % 32;
  const { burst, check } = await workload(newScheduler({ replay: 'off' }), { inputOf });
  const sleeps = new Set();
  for (let round = 0; round < 2 * ROUNDS; round++) {
    await burst();
    sleeps.add((await helperSleeps()).join());
  }
  expect(sleeps.size).toBeLessThan(ROUNDS);
  await check();
});

test('no helper is woken while the device has a more urgent tenant, even an idle one', async () => {
  const other = newScheduler();
  await other.on(device, { priority: 1 }).run([], () => {}).done;
  const { burst } = await workload(newScheduler({ replay: 'off' }));
  const before = await helperSleeps();
  for (let round = 0; round < ROUNDS; round++) await burst();
  expect(await helperSleeps()).toEqual(before);
  await other.close();
  await untilHelped(burst);
});

test.skipIf(!isSimulated)('a launch that fails on any thread fails its generation, and no more', async () => {
  const scheduler = new Scheduler({ replay: 'off' });
  for (let round = 0; round < ROUNDS; round++) {
    const { burst, check } = await workload(scheduler);
    await burst();
    await check();
    simulator.fail('cuLaunchKernel', 100 + round, 1);
    await expect(burst()).rejects.toThrow(/cuLaunchKernel/);
  }
  await scheduler.close();
});

test.skipIf(!isSimulated)('a stream issues more than 16 launches in a helped pass', async () => {
  const source = 'extern "C" __global__ void mark(char* flag, const int*) { *flag = 1; }';
  await using mark = await Kernel.compile({ name: 'mark', params: ['uint64', 'const int32*'], source });
  await using scheduler = new Scheduler({ replay: 'off' });
  const gpu = scheduler.on(device);
  const address = device.activate(() => cu.allocatePinned(512, 3));
  const flags = new Uint8Array(koffi.view(address, 512));
  // The launches go round four streams, and all wait for a body. A failure then shows how far each stream had got.
  const leadAtFailure = async () => {
    const gate = counter(scheduler);
    await gpu.launch(mark, one, address, gate.read()).done;
    flags.fill(0);
    simulator.fail('cuLaunchKernel', 224, 1);
    gpu.run([gate.readWrite()], () => {});
    for (const index of range(512)) gpu.launch(mark, one, address + BigInt(index), gate.read());
    await expect(scheduler.wait()).rejects.toThrow(/cuLaunchKernel/);
    // The first stream has the body, and so starts early.
    const issued = [1, 2, 3].map(
      (stream) => flags.filter((flag, index) => flag && index % 4 === stream).length,
    );
    return Math.max(...issued) - Math.min(...issued);
  };
  // Helpers may happen to keep in step, so this goes on until they have not.
  await vi.waitUntil(async () => (await leadAtFailure()) > 2 * 16, { timeout: 10_000, interval: 1 });
});
