// Another library captures a stream in CUDA's default mode, as torch.cuda.graph does.
import { ExecPlace, Scheduler } from 'execplace';
import { expect, test } from 'vitest';
import { call, cu, isSimulated } from '../support/driver.js';
import { compileAdd, counter, expectRejection, newScheduler, one, read } from '../support/fixtures.js';

const [BLOCKING, NON_BLOCKING] = [0, 1];
const GLOBAL = 0;

const device = ExecPlace.device(0);
const add = await compileAdd();

/** Throws if the action has spoiled the capture. */
async function duringCapture(streamFlags, action) {
  const stream = device.activate(() => cu.createStream(streamFlags));
  device.activate(() => cu.beginCapture(stream, GLOBAL));
  try {
    await action();
  } finally {
    device.activate(() => {
      cu.destroyGraph(cu.endCapture(stream));
      cu.destroyStream(stream);
    });
  }
}

test("tasks allocate, copy and run beside a capture, and leave the thread's mode as it was", async () => {
  const scheduler = newScheduler();
  await duringCapture(NON_BLOCKING, async () => {
    const x = scheduler.data(Int32Array.of(1));
    scheduler.on(device).launch(add, one, x.readWrite(), 2);
    await scheduler.wait();
    expect(await read(x)).toBe(3);
  });
  const mode = Int32Array.of(GLOBAL);
  call('cuThreadExchangeStreamCaptureMode', 'p')(mode);
  expect(mode[0]).toBe(GLOBAL);
});

// These calls wait for the whole device, and cuda.h does not say that a capture bears that.
test.skipIf(!isSimulated)('loading, splitting and closing are exempt from a capture too', async () => {
  await duringCapture(NON_BLOCKING, async () => {
    const [kernel, partition, scheduler] = [await compileAdd(), await device.split([8]), new Scheduler()];
    const x = counter(scheduler);
    const submit = () => scheduler.on(partition.places[0]).launch(kernel, one, x.readWrite(), 2);
    (await scheduler.record(submit)).launch();
    expect(await read(x)).toBe(2);
    for (const owner of [scheduler, kernel, partition]) await owner.close();
  });
});

test('the default stream is refused while a blocking stream is captured', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const loan = await scheduler.lend(x.readWrite(), { stream: 1n });
  await duringCapture(BLOCKING, () => loan.close());
  await expectRejection(x.get(), 'DEPENDENCY_FAILED', /default stream .*being captured/);
});
