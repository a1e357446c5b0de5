import { ExecPlace, type Scheduler } from 'execplace';
import type { Heat } from '../harness/protocol.js';
import { diagonalOf } from './diagonal.js';
import { kernels } from './kernels.js';
import type { Run } from './rounds.js';

export async function openHeat(
  scheduler: Scheduler,
  { size, wavenumber, roundSteps, block }: Heat,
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
        gpu.launch(heatStep, geometry, size, from.read(), to.write());
        [from, to] = [to, from];
      }
      return scheduler.wait();
    },
    finish: async () => diagonalOf(await from.get(), size),
  };
}
