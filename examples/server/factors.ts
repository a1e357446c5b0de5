// The work behind both routes: the least prime factor of each number, by trial division.
import { type Data, type Executor, type GpuPlace, Kernel, type Scheduler } from 'execplace';

/** A GPU task cannot be cancelled once it is planned, so a request goes out in slices, two at a time. */
export const SLICE = 4096;
const DEPTH = 2;
const BLOCK = 64;
/** A batcher's requests all have one shape. */
const ROW = 128;

const SOURCE = `extern "C" __global__ void leastFactors(int count, unsigned* numbers) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const unsigned number = numbers[i];
  for (unsigned divisor = 2; divisor < 65536 && divisor * divisor <= number; divisor++) {
    if (number % divisor == 0) {
      numbers[i] = divisor;
      return;
    }
  }
}`;

export type Factorize = (numbers: Uint32Array, signal: AbortSignal) => Promise<Uint32Array>;

export const compileKernel = () =>
  Kernel.compile({ name: 'leastFactors', params: ['int32', 'uint32*'], source: SOURCE });

type FactorKernel = Awaited<ReturnType<typeof compileKernel>>;

/** Replaces each of the numbers with its least factor. */
function submit(kernel: FactorKernel, gpu: Executor<GpuPlace>, numbers: Data<'uint32'>): Data<'uint32'> {
  const count = numbers.shape.reduce((product, extent) => product * extent);
  gpu.launch(kernel, { grid: Math.ceil(count / BLOCK), block: BLOCK }, count, numbers.readWrite());
  return numbers;
}

/** For many small requests. Each is cut into rows, and the rows that are waiting share a launch. */
export function factorizeTogether(scheduler: Scheduler, kernel: FactorKernel, place: GpuPlace): Factorize {
  const batcher = scheduler.batcher(
    { name: 'urgent', input: { dtype: 'uint32', shape: [ROW] }, maxBatch: SLICE / ROW, priority: 1 },
    (rows, scope) => submit(kernel, scope.on(place), rows),
  );

  return async (numbers, signal) => {
    // Zeros fill the last row, and take the kernel no time.
    const padded = new Uint32Array(ROW * Math.ceil(numbers.length / ROW));
    padded.set(numbers);
    const rows = slicesOf(padded, ROW);
    await Promise.all(Array.from(rows, async (row) => row.set(await batcher.run(row, { signal }))));
    return padded.slice(0, numbers.length);
  };
}

/** For a few large requests, each with a pipeline of its own. */
export function factorizeInSlices(scheduler: Scheduler, kernel: FactorKernel, place: GpuPlace): Factorize {
  return async (numbers, signal) => {
    const slices = scheduler.pipeline(
      slicesOf(numbers, SLICE),
      (slice, scope) => submit(kernel, scope.on(place), scope.data(slice)),
      { depth: DEPTH, signal },
    );
    const factors = new Uint32Array(numbers.length);
    let filled = 0;
    for await (const slice of slices) {
      factors.set(slice, filled);
      filled += slice.length;
    }
    return factors;
  };
}

function* slicesOf(numbers: Uint32Array, length: number): Generator<Uint32Array> {
  for (let start = 0; start < numbers.length; start += length) yield numbers.subarray(start, start + length);
}
