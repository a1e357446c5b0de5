// With `debug`, the simulator holds each kernel to the accesses that its task declared.
import { ExecPlace, Kernel } from 'execplace';
import { afterAll, expect, test } from 'vitest';
import { expectRejection, newScheduler, one, split } from '../support/fixtures.js';

const device = ExecPlace.device(0);

// Its `params` say that it only reads `from`, which the source does not promise.
const copy = await Kernel.compile({
  name: 'copy',
  params: ['const int32*', 'int32*', 'int32', 'bool'],
  source: `extern "C" __global__ void copy(int* from, int* to, int shift, bool clears) {
    to[threadIdx.x] = from[(int)threadIdx.x + shift];
    if (clears) from[threadIdx.x] = 0;
  }`,
});
afterAll(() => copy.close());

const filled = (scheduler, name, length, fill) =>
  scheduler.data({ name, dtype: 'int32', shape: [length], fill });

test.each([
  [256, 0, false, /'careless'.*writes element 10 of data #. 'to'.* out of bounds: it may use \[0, 10\)/],
  [1, 256, false, /'careless'.*reads element 256 of data #. 'from'.* out of bounds/],
  [1, 0, true, /'careless'.*writes element 0 of data #. 'from'.* through a read\(\)/],
])('a stray access fails its task, and harms no other data (%#)', async (block, shift, clears, message) => {
  const scheduler = newScheduler({ debug: true });
  const [from, spacer] = [filled(scheduler, 'from', 256, 1), filled(scheduler, 'spacer', 64, 2)];
  const [to, other] = [filled(scheduler, 'to', 10, 3), filled(scheduler, 'other', 64, 4)];
  const gpu = scheduler.on(device, { name: 'careless' });
  // This gives them neighbouring blocks, in this order.
  for (const data of [from, spacer, to, other]) gpu.run([data.readWrite()], () => {});

  const { done } = gpu.launch(copy, { grid: 1, block }, from.read(), to.write(), shift, clears);
  await expectRejection(done, 'TASK_FAILED', message);
  await expectRejection(to.get(), 'DEPENDENCY_FAILED', message);
  gpu.launch(copy, { grid: 1, block: 1 }, from.read(), other.readWrite(), 0, false);
  expect(await other.get()).toEqual(new Int32Array(64).fill(4).fill(1, 0, 1));
});

test('a tile is held to its own rows, at a choice of places too', async () => {
  const scheduler = newScheduler({ debug: true });
  const [lower, upper] = filled(scheduler, 'x', 8, 1).tiles(2);
  const choice = scheduler.on(await split([16, 'rest']));
  const launch = (block) =>
    choice.launch(copy, { grid: 1, block }, upper.read(), lower.write(), 0, false).done;
  await launch(4);
  await expectRejection(launch(5), 'TASK_FAILED', /reads element 4 .*\[0, 4\)/);
  await expectRejection(lower.get(), 'DEPENDENCY_FAILED');
});

test('a raw pointer is trusted, as an argument or in a table', async () => {
  await using add = await Kernel.compile({
    name: 'add',
    params: ['uint64', 'const uint64*'],
    source: 'extern "C" __global__ void add(int* raw, int* const* table) { *(raw ? raw : *table) += 1; }',
  });
  const scheduler = newScheduler({ debug: true });
  const [gpu, x] = [scheduler.on(device), filled(scheduler, 'x', 1, 0)];
  const address = await gpu.run([x.readWrite()], ([view]) => view.pointer).done;
  const table = scheduler.data(BigUint64Array.of(address));
  for (const raw of [address, 0n]) await gpu.launch(add, one, raw, table.read()).done;
  expect(await x.get()).toEqual(Int32Array.of(2));
});
