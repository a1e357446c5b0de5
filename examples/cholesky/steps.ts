import type { Access, Executor, GpuPlace } from 'execplace';
import type { RoutinesFor } from './handles.js';

type Gpu = Executor<GpuPlace>;
type Tile = Access<'float64'>;

/** Each submits one task. routines.ts says what they compute. */
export interface Steps {
  potrf(gpu: Gpu, accesses: [a: Tile, workspace: Tile, info: Access<'int32'>]): void;
  trsm(gpu: Gpu, accesses: [l: Tile, b: Tile]): void;
  syrk(gpu: Gpu, accesses: [a: Tile, c: Tile]): void;
  gemm(gpu: Gpu, accesses: [a: Tile, b: Tile, c: Tile]): void;
}

export function stepsInJavaScript(routines: RoutinesFor): Steps {
  return {
    potrf: (gpu, accesses) => gpu.run(accesses, (views, task) => routines(task).potrf(...views)),
    trsm: (gpu, accesses) => gpu.run(accesses, (views, task) => routines(task).trsm(...views)),
    syrk: (gpu, accesses) => gpu.run(accesses, (views, task) => routines(task).syrk(...views)),
    gemm: (gpu, accesses) => gpu.run(accesses, (views, task) => routines(task).gemm(...views)),
  };
}
