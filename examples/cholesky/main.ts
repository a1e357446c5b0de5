// Tiled Cholesky: the textbook's loops submit library calls as tasks, and the scheduler overlaps them.
import { Scheduler } from 'execplace';
import { check, openGpu, runExample } from '../gpu-example.js';
import { operationsOf, residualLimitOf } from './arithmetic.js';
import { Cholesky } from './cholesky.js';
import { keepAtPlaces } from './handles.js';
import { compileKernels } from './kernels.js';
import { loadLibraries } from './libraries.js';
import { TiledMatrix } from './matrix.js';
import { parseOptions, USAGE } from './options.js';
import { residualOf } from './residual.js';

async function main(): Promise<void> {
  const { size, tile, help } = parseOptions(process.argv.slice(2));
  if (help) return console.log(USAGE);

  const place = openGpu();
  const routines = keepAtPlaces(loadLibraries());
  const kernels = await compileKernels();
  const scheduler = new Scheduler();
  const setting = { scheduler, place, routines, prioritized: true };
  const matrix = new TiledMatrix(scheduler, size, tile);
  const cholesky = new Cholesky(matrix, setting);
  console.log(`Cholesky of ${size} × ${size} in float64, in tiles of ${tile} × ${tile}`);

  // The first run also pays for creating the handles, and for loading the libraries' kernels.
  for (const label of ['First run', 'Second run']) {
    matrix.fill(scheduler.on(place), kernels);
    await scheduler.wait();
    const start = performance.now();
    await cholesky.factorize();
    await scheduler.wait();
    const seconds = (performance.now() - start) / 1e3;
    await cholesky.checkInfo();
    const teraflops = operationsOf(size) / seconds / 1e12;
    console.log(`${label}: ${seconds.toPrecision(3)} s, ${teraflops.toPrecision(3)} TFLOP/s`);
  }

  const [residual, limit] = [await residualOf(matrix, setting, kernels), residualLimitOf(size)];
  await scheduler.close();
  console.log(`Relative residual: ${residual.toExponential(1)} (limit ${limit.toExponential(1)})`);
  check(residual <= limit, 'The factor is wrong: its residual is not within the limit.');
}

await runExample(main);
