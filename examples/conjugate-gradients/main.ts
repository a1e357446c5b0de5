// Poisson's equation −Δu = f on the unit square, with u = 0 on its edge, by conjugate gradients.
// f is made from the solution u = eˣ sin(πx) y (1 − y), which mixes many eigenvectors of the stencil.
import { Scheduler } from 'execplace';
import { check, isSimulated, openDevice, runExample } from '../gpu-example.js';
import { ConjugateGradients } from './solver.js';

const SIZE = isSimulated ? 31 : 1023;
const h = 1 / (SIZE + 1);
const pi = Math.PI;
const POINT = 'const double x = (i + 1) * h, y = (j + 1) * h;';

/** The stencil misses −Δu by at most h²/12 times u's fourth derivatives, and that in y is zero. */
const TRUNCATION = ((h * h) / 12) * (Math.E / 4) * (1 + pi * pi) ** 2;
/** The solver may leave as much again. By the maximum principle, the error is at most an eighth of the sum. */
const ERROR_LIMIT = (2 * TRUNCATION) / 8;
/** Each √κ/2 ≈ 0.32 SIZE iterations shrink the error by e or more. */
const MOST_ITERATIONS = 10 * SIZE;

async function main(): Promise<void> {
  const place = openDevice();
  await using scheduler = new Scheduler();
  const gpu = scheduler.on(place);

  const b = scheduler.data({ dtype: 'float64', shape: [SIZE, SIZE] });
  gpu.parallelFor(
    b.shape,
    { h, pi, b: b.write() },
    `${POINT}
     const double u_xx = exp(x) * ((1 - pi * pi) * sin(pi * x) + 2 * pi * cos(pi * x)) * y * (1 - y);
     const double u_yy = -2 * exp(x) * sin(pi * x);
     b(i, j) = -h * h * (u_xx + u_yy);`,
  );

  const solver = new ConjugateGradients(scheduler, place, b, h * h * TRUNCATION);
  solver.start();
  await using loop = await solver.recordLoop(MOST_ITERATIONS);
  loop.launch();

  const worst = scheduler.data({ dtype: 'float64', shape: [] });
  gpu.parallelFor(
    b.shape,
    { h, pi, u: solver.x.read(), worst: worst.reduce('max') },
    `${POINT}
     worst = fmax(worst, fabs(u(i, j) - exp(x) * sin(pi * x) * y * (1 - y)));`,
  );

  const [[iterations], [unsolved], [error = Number.NaN]] = await Promise.all([
    solver.iterations.get(),
    solver.unsolved.get(),
    worst.get(),
  ]);
  console.log(`Conjugate gradients on ${SIZE} × ${SIZE} points: ${iterations} iterations in one launch`);
  console.log(`Largest error: ${error.toExponential(1)} (limit ${ERROR_LIMIT.toExponential(1)})`);
  check(unsolved === 0, 'The residual did not fall to the tolerance.');
  // fmax passes over NaN, so a solution of NaNs leaves the reduction's negative identity.
  check(error >= 0 && error <= ERROR_LIMIT, 'The solution is wrong: its error is not within the limit.');
}

await runExample(main);
