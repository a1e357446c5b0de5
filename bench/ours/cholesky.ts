import { type Access, ExecPlace, type Executor, type Scheduler } from 'execplace';
import { CBody } from 'execplace/c';
import koffi from 'koffi';
import { Cholesky } from '../../examples/cholesky/cholesky.js';
import { keepAtPlaces, type RoutinesFor } from '../../examples/cholesky/handles.js';
import { compileKernels, type Kernels } from '../../examples/cholesky/kernels.js';
import { loadLibraries } from '../../examples/cholesky/libraries.js';
import { TiledMatrix } from '../../examples/cholesky/matrix.js';
import { residualOf } from '../../examples/cholesky/residual.js';
import type { Steps } from '../../examples/cholesky/steps.js';
import { builtPath } from '../harness/paths.js';
import type { Factorization } from '../harness/protocol.js';
import type { Run } from './rounds.js';

// All the jobs of a process share these.
let shared: { routines: RoutinesFor; kernels: Kernels } | undefined;

function stepsInC(): Steps {
  const library = koffi.load(builtPath('cholesky_bodies.so'));
  const stepOf = (name: keyof Steps) => {
    const body = CBody.from(koffi.address(library.symbol(name, 'void*')), { owner: library });
    return (gpu: Executor, accesses: readonly Access[]) => gpu.run(accesses, body);
  };
  return { potrf: stepOf('potrf'), trsm: stepOf('trsm'), syrk: stepOf('syrk'), gemm: stepOf('gemm') };
}

export async function openCholesky(
  scheduler: Scheduler,
  { size, tile, prioritized }: Factorization,
  isInC: boolean,
): Promise<Run> {
  const place = ExecPlace.device(0);
  shared ??= { routines: keepAtPlaces(loadLibraries()), kernels: await compileKernels() };
  const { routines, kernels } = shared;
  const setting = { scheduler, place, routines, prioritized };
  const matrix = new TiledMatrix(scheduler, size, tile);
  const cholesky = new Cholesky(matrix, setting, isInC ? stepsInC() : undefined);

  return {
    scheduler,
    prepare: () => {
      matrix.fill(scheduler.on(place), kernels);
      return scheduler.wait();
    },
    round: async () => {
      await cholesky.factorize();
      return scheduler.wait();
    },
    finish: async () => {
      await cholesky.checkInfo();
      return [await residualOf(matrix, setting, kernels)];
    },
  };
}
