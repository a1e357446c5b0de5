import { ExecPlace, ExecPlaceError, Kernel, Scheduler } from 'execplace';
import koffi from 'koffi';
import { expect, onTestFinished, vi } from 'vitest';
import { cu, foreignContext, foreignGreenContext } from './driver.js';

export const host = ExecPlace.host();
export const one = { grid: 1, block: 1 };

/** Closed when the test ends, which fails the test if a failure went unnoticed. */
export function newScheduler(options) {
  const scheduler = new Scheduler(options);
  onTestFinished(async () => {
    await scheduler.close();
    expect(taskTotals(scheduler).waiting).toBe(0);
  });
  return scheduler;
}

/** The sums over all places, which must account for every task. */
export function taskTotals(scheduler) {
  const { tasks, places } = scheduler.stats({ detailed: true });
  const [waiting, done, failed] = ['waiting', 'done', 'failed'].map((key) =>
    places.reduce((sum, place) => sum + place[key], 0),
  );
  expect(waiting + done + failed).toBe(tasks);
  return { waiting, done, failed };
}

export async function split(sizes, place = ExecPlace.device(0)) {
  const partition = await place.split(sizes);
  onTestFinished(() => partition.close());
  return partition.places;
}

/** One GPU place of each kind, by its description, and the function that gives them all up. */
export async function openGpuPlaces() {
  const partition = await ExecPlace.device(0).split([16, 'rest']);
  const context = foreignContext();
  const green = foreignGreenContext(8);
  const places = {
    'a device': ExecPlace.device(0),
    'a small partition': partition.places[0],
    'a large partition': partition.places[1],
    'a borrowed context': ExecPlace.fromContext(context),
    'a borrowed green context': ExecPlace.fromGreenContext(green),
  };
  const close = async () => {
    await partition.close();
    await places['a borrowed context'].release();
    await places['a borrowed green context'].release();
    cu.destroyContext(context);
    cu.destroyGreen(green);
  };
  return { places, close };
}

export const compileAxpy = () =>
  Kernel.compile({
    name: 'axpy',
    params: ['int32', 'float32', 'const float32*', 'float32*'],
    source: `extern "C" __global__ void axpy(int n, float a, const float* x, float* y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }`,
  });

export const compileAdd = () =>
  Kernel.compile({
    name: 'add',
    params: ['int32*', 'int32'],
    source: 'extern "C" __global__ void add(int* x, int amount) { x[threadIdx.x] += amount; }',
  });

const HOLD_SECONDS = Number(process.env.EXECPLACE_TEST_HOLD_SECONDS ?? 30);

/**
 * A hold that times out marks one of this many bytes, picked by the clock. If the holds on a latch all wrote the same
 * byte, the simulator would take that for a race and fault the device, which would fail the file's later tests too.
 */
const MARKS = 1021;

/** Spins until its latch opens, and then adds 1. If its time is up first, it marks the latch, which fails the test. */
export const compileHold = (seconds = HOLD_SECONDS) =>
  Kernel.compile({
    name: 'hold',
    params: ['uint64', 'int32*'],
    source: `__device__ unsigned long long now() {
      unsigned long long time;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
      return time;
    }
    struct Latch { int isOpen; unsigned char marks[${MARKS}]; };
    extern "C" __global__ void hold(volatile Latch* latch, int* x) {
      for (const auto start = now(); !latch->isOpen; __nanosleep(200000)) {
        if (now() - start < ${Math.round(1e9 * seconds)}ull) continue;
        latch->marks[start % ${MARKS}] = 1;
        return;
      }
      if (x) *x += 1;
    }`,
  });

/** A flag in pinned memory for `hold`. At the end of the test it opens, and fails the test if a hold timed out on it. */
export function newLatch() {
  const address = ExecPlace.device(0).activate(() => cu.allocatePinned(4 + MARKS, 3));
  const memory = koffi.view(address, 4 + MARKS);
  const [isOpen, marks] = [new Int32Array(memory, 0, 1).fill(0), new Uint8Array(memory, 4).fill(0)];
  const open = () => void isOpen.fill(1);
  // Made here, so that its stack says which latch it was.
  const timeout = new Error('A hold timed out: the test waited for work that this latch held back');
  onTestFinished(() => {
    open();
    if (marks.includes(1)) throw timeout;
  });
  return { address, open, close: () => void isOpen.fill(0) };
}

/** The latch of a host task. */
export function newGate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  onTestFinished(() => open());
  return { opened, open };
}

export function counter(scheduler, options) {
  return scheduler.data({ dtype: 'int32', shape: [1], fill: 0, ...options });
}

export const MIB = 2 ** 20;

export function mebibytes(scheduler, count) {
  return counter(scheduler, { shape: [(count * MIB) / 4] });
}

export async function read(data) {
  return (await data.get())[0];
}

/** `read`, which fetches only that element. */
export async function first(data) {
  return (await data.get({ length: 1 }))[0];
}

/** Whether the promise is still pending after the event loop and the lanes have had ample turns. */
export async function isPending(promise) {
  const settled = promise.then(
    () => false,
    () => false,
  );
  // One slow turn can use up all the time, so another follows.
  return Promise.race([settled, new Promise((resolve) => setTimeout(setImmediate, 30, resolve, true))]);
}

function check(error, code, message) {
  expect(error).toBeInstanceOf(ExecPlaceError);
  expect({ code: error.code, message: error.message }).toEqual({
    code,
    message: expect.stringMatching(message),
  });
  return error;
}

export function expectThrow(action, code, message = /./) {
  let thrown: unknown;
  try {
    action();
  } catch (error) {
    thrown = error;
  }
  return check(thrown, code, message);
}

export async function expectRejection(promise, code, message = /./) {
  return check(
    await promise.then(
      () => undefined,
      (error) => error,
    ),
    code,
    message,
  );
}

export const compileMarkSm = () =>
  Kernel.compile({
    name: 'markSm',
    params: ['uint8*'],
    source: `extern "C" __global__ void markSm(unsigned char* seen) {
      unsigned sm;
      asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
      if (threadIdx.x == 0) seen[sm] = 1;
      if (threadIdx.x == 0) __nanosleep(20000);
    }`,
  });

/** The SMs on which a place's kernels run. */
export async function smsOf(place) {
  const kernel = await compileMarkSm();
  const scheduler = new Scheduler();
  // Enough independent tasks to use every stream of the pool, at two priorities.
  const marks = Array.from({ length: 8 }, (_, index) => {
    const seen = scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 });
    scheduler
      .on(place, { priority: index % 2 })
      .launch(kernel, { grid: 4 * place.smCount, block: 512 }, seen.readWrite());
    return seen.get();
  });
  const sms = (await Promise.all(marks)).flatMap((seen) => [...seen.keys()].filter((sm) => seen[sm]));
  await scheduler.close();
  await kernel.close();
  return new Set(sms);
}

/** `out = 31 * out + in + salt`, in one word: any task that is lost, doubled or moved changes the result. */
export const compileStep = () =>
  Kernel.compile({
    name: 'step',
    params: ['int32*', 'bool', 'const int32*', 'int32'],
    source: `extern "C" __global__ void step(unsigned* out, bool keep, const unsigned* in, unsigned salt) {
      *out = (keep ? 31 * *out : 0) + (in ? *in : 0) + salt;
    }`,
  });

export const stepped = (out, input, salt) => (Math.imul(31, out) + input + salt) | 0;

/** How many of the tasks that `action` submits go out in graphs. */
export async function replayedBy(scheduler, action) {
  const before = scheduler.stats().replayedTasks;
  await action();
  return scheduler.stats().replayedTasks - before;
}

/** Awaits round after round until that many tasks of one are replayed. Graphs are built in their own time. */
export async function untilReplayed(scheduler, tasks, round) {
  const awaited = () => {
    round();
    return scheduler.wait();
  };
  for (let rounds = 0; rounds < 2000; rounds++) {
    if ((await replayedBy(scheduler, awaited)) === tasks) return;
  }
  throw new Error(`No round had ${tasks} tasks replayed`);
}

/** Waits for a condition. Vitest's own limit of 1 s is too short for a busy machine. */
export const until = (condition) => vi.waitUntil(condition, { timeout: 20_000, interval: 1 });
