// Another library in the process, with memory and streams of its own on device 0.
import { ExecPlace } from 'execplace';
import koffi from 'koffi';
import { onTestFinished } from 'vitest';
import { cu } from './driver.js';
import { compileHold, compileStep } from './fixtures.js';

const device = ExecPlace.device(0);
export const [hold, step] = await Promise.all([compileHold(), compileStep()]);

const ALLOCATORS = {
  device: [(bytes) => cu.allocate(bytes), cu.free],
  managed: [(bytes) => cu.allocateManaged(bytes, 1), cu.free],
  pinned: [(bytes) => cu.allocatePinned(bytes, 3), cu.freePinned],
};

export const MEMORY_TYPES = [...Object.keys(ALLOCATORS), 'non-cuda'];

/** Words that hold `values`. They are freed when the test ends, which fails if anyone else has freed them. */
export function foreignWords(values, type = 'device', place = device) {
  const words = Int32Array.from(values);
  const array = { dtype: 'int32', shape: [words.length] };
  if (type === 'non-cuda') {
    const address = koffi.address(koffi.alloc('int32_t', words.length));
    const view = new Int32Array(koffi.view(address, words.byteLength));
    view.set(words);
    return { array: { pointer: address, ...array }, read: () => [...view] };
  }

  const [allocate, free] = ALLOCATORS[type];
  const pointer = place.activate(() => allocate(words.byteLength));
  onTestFinished(() => void place.activate(() => free(pointer)));
  // A stream of its own, since the legacy one would wait for those that a test holds.
  const stream = foreignStream(place);
  const copy = (to, from) =>
    place.activate(() => {
      cu.copyAsync(to, from, words.byteLength, stream);
      cu.synchronize(stream);
    });
  copy(pointer, koffi.address(words));
  const read = () => {
    copy(koffi.address(words), pointer);
    return [...words];
  };
  return { array: { pointer, ...array }, read };
}

export function foreignStream(place = device) {
  const stream = place.activate(() => cu.createStream(1));
  onTestFinished(() => void place.activate(() => cu.destroyStream(stream)));
  return stream;
}

function launch(kernel, stream, ...values) {
  const cells = BigUint64Array.from(values, BigInt);
  const pointers = cells.map((_, index) => koffi.address(cells) + BigInt(8 * index));
  const { address } = kernel.code.functionAt(device);
  device.activate(() => cu.launchKernel(address, 1, 1, 1, 1, 1, 1, 0, stream, pointers, null));
}

export const neighbour = {
  hold: (stream, latch) => launch(hold, stream, latch.address, 0),
  step: (stream, out, input, salt) => launch(step, stream, out, 1, input, salt),
  isBusy: (stream) => device.activate(() => cu.queryStream(stream)) !== 0,
  finish: (stream) => device.activate(() => cu.synchronize(stream)),
};
