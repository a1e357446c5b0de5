// What the vector, pointwise and solver jobs must give, worked out on the CPU.
import type { Expectation, Pointwise, Poisson, Stage, Vectors } from './protocol.js';

const sawtooth = (k: number, period: number) => (k % period) + 1;

/** The dot product of x with what the calls leave in y. Every term is a small integer, so any order is exact. */
export function finalDot(
  { operation, length, periods, factor, roundCalls }: Vectors,
  rounds: number,
): Expectation {
  const [xPeriod, yPeriod] = periods;
  const cycle = xPeriod * yPeriod;
  let dot = 0;
  for (let k = 0; k < cycle; k++) {
    const [x, y] = [sawtooth(k, xPeriod), sawtooth(k, yPeriod)];
    const left = { axpy: y + rounds * roundCalls * factor * x, dot: y, copy: x }[operation];
    dot += x * left * Math.ceil((length - k) / cycle);
  }
  return { values: [dot], tolerance: 0 };
}

const OPERATIONS: Record<Stage['operation'], (a: number, b: number) => number> = {
  multiply: (a, b) => a * b,
  add: (a, b) => a + b,
  maximum: Math.max,
};

/** Of the largest result. Contraction moves a result by a few roundings, each of up to 6e-8 of its operands. */
const CONTRACTION_TOLERANCE = 1e-5;

/** Each stage rounds to float32, so stages that are not joined must give these very bits, fused or not. */
export function stagedPeriod({ stages, period, isJoined }: Pointwise): Expectation {
  const apply = (value: number, { operation, operand }: Stage) =>
    Math.fround(OPERATIONS[operation](value, Math.fround(operand)));
  const y = Array.from({ length: period }, (_, k) => stages.reduce(apply, sawtooth(k, period)));
  const tolerance = isJoined ? CONTRACTION_TOLERANCE * Math.max(...y.map(Math.abs)) : 0;
  return { values: [...y, 1], tolerance };
}

/** Far above rounding, which depends on the order of each sum, and far below an iteration too few or too many. */
const SHARE_OF_LAST_STEP = 1e-3;

/** The diagonal of x, after a round's iterations of conjugate gradients. */
export function iteratedDiagonal({ size, period, roundIterations }: Poisson): Expectation {
  // A border of zeros saves the stencil its tests, and x is kept only where it is checked.
  const stride = size + 2;
  const indexOf = (i: number, j: number) => (i + 1) * stride + j + 1;
  const r = new Float64Array(stride * stride);
  for (let i = 0; i < size; i++)
    for (let j = 0; j < size; j++) r[indexOf(i, j)] = sawtooth(i * size + j, period);
  const [p, q] = [r.slice(), new Float64Array(r.length)];
  let rr = r.reduce((sum, value) => sum + value * value, 0);
  let x = new Array<number>(size).fill(0);
  let lastStep: number[] = [];

  for (let iteration = 0; iteration < roundIterations; iteration++) {
    const alpha = rr / applyStencil(size, p, q);
    lastStep = x.map((_, i) => alpha * at(p, indexOf(i, i)));
    x = x.map((value, i) => value + (lastStep[i] ?? Number.NaN));
    const rrNext = combine(r, 1, -alpha, q);
    combine(p, rrNext / rr, 1, r);
    rr = rrNext;
  }
  return { values: x, tolerance: SHARE_OF_LAST_STEP * Math.max(...lastStep.map(Math.abs)) };
}

const at = (values: Float64Array, index: number) => values[index] as number;

/** Sets q = A p inside the border, and returns p · q. */
function applyStencil(size: number, p: Float64Array, q: Float64Array): number {
  const stride = size + 2;
  let pq = 0;
  for (let row = stride; row <= size * stride; row += stride) {
    for (let k = row + 1; k <= row + size; k++) {
      q[k] = 4 * at(p, k) - at(p, k - stride) - at(p, k + stride) - at(p, k - 1) - at(p, k + 1);
      pq += at(p, k) * at(q, k);
    }
  }
  return pq;
}

/** Sets u = a u + b v, and returns u · u. */
function combine(u: Float64Array, a: number, b: number, v: Float64Array): number {
  let uu = 0;
  for (let k = 0; k < u.length; k++) {
    u[k] = a * at(u, k) + b * at(v, k);
    uu += at(u, k) * at(u, k);
  }
  return uu;
}
