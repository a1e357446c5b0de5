// A job module whose kernel doubles a number, but for the two that make it misbehave.
import { Kernel } from 'execplace';
import type { JobModule } from 'execplace/pool';

export const ILLEGAL_ADDRESS = -1;
export const ENDLESS = -2;

export interface Doubled {
  readonly x: Int32Array;
  /** The process that ran the item. */
  readonly pid: number;
}

const job: JobModule<number> = async ({ place }) => {
  const twice = await Kernel.compile({
    name: 'twice',
    params: ['int32*', 'int32*'],
    source: `extern "C" __global__ void twice(volatile int* x, int* nowhere) {
      if (*x == ${ILLEGAL_ADDRESS}) *nowhere = 1;
      while (*x == ${ENDLESS}) __nanosleep(1000000);
      *x = 2 * *x;
    }`,
  });
  return (number, scope) => {
    const x = scope.data(Int32Array.of(number));
    scope.on(place).launch(twice, { grid: 1, block: 1 }, x.readWrite(), null);
    return { x, pid: process.pid };
  };
};

export default job;
