// The heat equation ∂u/∂t = Δu on the unit square, with u = 0 on its edge, over unequal partitions of a GPU.
// The plate starts as sin(πx) sin(2πy), which keeps its shape and decays as exp(−5π²t).
import { Scheduler } from 'execplace';
import { check, isSimulated, openDevice, runExample } from '../gpu-example.js';

const [SIZE, STEPS] = isSimulated ? [47, 64] : [1023, 20_000];
const h = 1 / (SIZE + 1);
const pi = Math.PI;
/** Explicit steps are stable up to h²/4. */
const dt = (h * h) / 5;
const time = STEPS * dt;
const RATE = 5 * pi * pi;
const MODE = 'sin(pi * (i + 1) * h) * sin(2 * pi * (j + 1) * h)';

/** The steps raise the rate of decay by dt/2 times its square, and the stencil lowers it by (1 + 16) π⁴h²/12. */
const RATE_ERROR = (dt / 2) * RATE ** 2 + (17 / 12) * pi ** 4 * h * h;

async function main(): Promise<void> {
  await using partition = await openDevice().split([16, 40, 'rest']);
  await using scheduler = new Scheduler();
  const grid = scheduler.grid(partition.places);

  const plate = () => scheduler.data({ dtype: 'float64', shape: [SIZE, SIZE] });
  let [u, next] = [plate(), plate()];
  grid.parallelFor(u.shape, { h, pi, u: u.write() }, `u(i, j) = ${MODE};`);

  for (let step = 0; step < STEPS; step++) {
    await scheduler.ready();
    grid.parallelFor(
      u.shape,
      { ratio: dt / (h * h), u: u.read(), next: next.write() },
      `const long long last = u.extent(0) - 1;
       const double along = (i > 0 ? u(i - 1, j) : 0) + (i < last ? u(i + 1, j) : 0);
       const double across = (j > 0 ? u(i, j - 1) : 0) + (j < last ? u(i, j + 1) : 0);
       next(i, j) = u(i, j) + ratio * (along + across - 4 * u(i, j));`,
    );
    [u, next] = [next, u];
  }

  const amplitude = Math.exp(-RATE * time);
  const squares = scheduler.data({ dtype: 'float64', shape: [] });
  grid.parallelFor(
    u.shape,
    { h, pi, amplitude, u: u.read(), squares: squares.reduce('sum') },
    `const double error = u(i, j) - amplitude * ${MODE};
     squares += error * error;`,
  );

  // The mode's L² norm is 1/2.
  const [sum = Number.NaN] = await squares.get();
  const [error, limit] = [(h * Math.sqrt(sum)) / (amplitude / 2), RATE_ERROR * time];
  const smCounts = partition.places.map(({ smCount }) => smCount).join(' + ');
  console.log(
    `${STEPS} steps on ${SIZE} × ${SIZE} points, over ${smCounts} SMs, leave ${amplitude.toFixed(3)} of the wave`,
  );
  console.log(`Relative error: ${error.toExponential(1)} (limit ${limit.toExponential(1)})`);
  check(error <= limit, 'The plate is wrong: its error is not within the limit.');
}

await runExample(main);
