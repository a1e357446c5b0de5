// The work behind both routes: the least prime factor of each number, by trial division.
import { type GpuPlace, Kernel, type Scheduler, type Scope } from 'execplace';

/** A GPU task cannot be cancelled once it is planned, so a request goes out in slices, two at a time. */
export const SLICE = 4096;
const DEPTH = 2;
const BLOCK = 64;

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

export function factorizeAt(
  scheduler: Scheduler,
  kernel: Awaited<ReturnType<typeof compileKernel>>,
  place: GpuPlace,
  priority: number,
): Factorize {
  function submit(slice: Uint32Array, scope: Scope) {
    const data = scope.data(slice);
    const geometry = { grid: Math.ceil(slice.length / BLOCK), block: BLOCK };
    scope.on(place).launch(kernel, geometry, slice.length, data.readWrite());
    return data;
  }

  return async (numbers, signal) => {
    const factors = new Uint32Array(numbers.length);
    const options = { depth: DEPTH, priority, signal };
    let filled = 0;
    for await (const slice of scheduler.pipeline(slicesOf(numbers), submit, options)) {
      factors.set(slice, filled);
      filled += slice.length;
    }
    return factors;
  };
}

function* slicesOf(numbers: Uint32Array): Generator<Uint32Array> {
  for (let start = 0; start < numbers.length; start += SLICE) yield numbers.subarray(start, start + SLICE);
}
