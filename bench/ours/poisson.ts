import { ExecPlace, type Scheduler } from 'execplace';
import { ConjugateGradients } from '../../examples/conjugate-gradients/solver.js';
import type { Poisson } from '../harness/protocol.js';
import { diagonalOf } from './diagonal.js';
import type { Run } from './rounds.js';
import { sawtooth } from './sawtooth.js';

export async function openPoisson(
  scheduler: Scheduler,
  { size, period, roundIterations, checkIterations }: Poisson,
  loopsOnDevice: boolean,
): Promise<Run> {
  const b = sawtooth(scheduler, 'float64', [size, size], period);
  const solver = new ConjugateGradients(scheduler, ExecPlace.device(0), b, 0);
  solver.start();
  const loop = loopsOnDevice ? await solver.recordLoop(roundIterations) : undefined;

  const loopInJavaScript = async () => {
    for (let done = 0; done < roundIterations; done += checkIterations) {
      for (let i = 0; i < checkIterations; i++) solver.step();
      const [unsolved] = await solver.unsolved.get();
      if (!unsolved) break;
    }
  };

  return {
    scheduler,
    prepare: () => {
      solver.start();
      return scheduler.wait();
    },
    round: async () => {
      if (loop) {
        loop.launch();
        // A caller has to learn whether the loop converged, as the peers do from their last residual.
        await solver.unsolved.get();
      } else await loopInJavaScript();
      return scheduler.wait();
    },
    finish: async () => {
      await loop?.close();
      return diagonalOf(await solver.x.get(), size);
    },
  };
}
