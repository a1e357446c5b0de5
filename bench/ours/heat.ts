import { ExecPlace, type Scheduler } from 'execplace';
import type { Heat } from '../harness/protocol.js';
import { diagonalOf } from './diagonal.js';
import { kernels } from './kernels.js';
import type { Run } from './rounds.js';

/** `heat_step` of kernels.cu, as a loop. It reads its neighbours, so it cannot be fused with the step before. */
const STEP = `
  const float across = (j > 0 ? from(i, j - 1) : 0.0f) + (j < from.extent(1) - 1 ? from(i, j + 1) : 0.0f);
  const float along = (i > 0 ? from(i - 1, j) : 0.0f) + (i < from.extent(0) - 1 ? from(i + 1, j) : 0.0f);
  to(i, j) = 0.5f * from(i, j) + 0.125f * (across + along);`;

export async function openHeat(
  scheduler: Scheduler,
  { size, wavenumber, roundSteps, block, isLoop }: Heat,
): Promise<Run> {
  const [heatStart, heatStep] = await Promise.all([kernels.heatStart(), kernels.heatStep()]);
  const gpu = scheduler.on(ExecPlace.device(0));
  const geometry = { grid: [size / block[0], size / block[1]], block } as const;
  const plate = () => scheduler.data({ dtype: 'float32', shape: [size, size] });
  let [from, to] = [plate(), plate()];
  await gpu.launch(heatStart, geometry, size, wavenumber, from.write()).done;

  return {
    scheduler,
    round: () => {
      for (let step = 0; step < roundSteps; step++) {
        if (isLoop) gpu.parallelFor(to.shape, { from: from.read(), to: to.write() }, STEP);
        else gpu.launch(heatStep, geometry, size, from.read(), to.write());
        [from, to] = [to, from];
      }
      return scheduler.wait();
    },
    finish: async () => diagonalOf(await from.get(), size),
  };
}
