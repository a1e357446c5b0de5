import type { Data, Executor, GpuPlace, Scheduler } from 'execplace';
import type { RoutinesFor } from './handles.js';
import type { TiledMatrix } from './matrix.js';
import { type Steps, stepsInJavaScript } from './steps.js';

const DEFAULT_STREAM = 0n;

export interface Setting {
  readonly scheduler: Scheduler;
  readonly place: GpuPlace;
  readonly routines: RoutinesFor;
  /** Whether the tasks that the next step waits for overtake the other updates. */
  readonly prioritized: boolean;
}

/** The right-looking factorization A = L Lᵀ, in place. */
export class Cholesky {
  readonly #scheduler: Scheduler;
  readonly #matrix: TiledMatrix;
  readonly #steps: Steps;
  readonly #urgent: Executor<GpuPlace>;
  readonly #bulk: Executor<GpuPlace>;
  /** Each potrf depends on the one before, so sharing this delays none. */
  readonly #workspace: Data<'float64'>;
  /** One for each potrf. */
  readonly #infos: Data<'int32'>[];

  constructor(
    matrix: TiledMatrix,
    { scheduler, place, routines, prioritized }: Setting,
    steps = stepsInJavaScript(routines),
  ) {
    this.#scheduler = scheduler;
    this.#matrix = matrix;
    this.#steps = steps;
    this.#urgent = scheduler.on(place, { priority: prioritized ? 1 : 0 });
    this.#bulk = scheduler.on(place);

    const diagonal = matrix.tiles.filter(({ top, left }) => top === left);
    const lengths = place.activate(() =>
      diagonal.map(({ rows }) => routines({ place, stream: DEFAULT_STREAM }).potrfWorkspace(rows)),
    );
    // Empty data would have a null address.
    this.#workspace = scheduler.data({ dtype: 'float64', shape: [Math.max(1, ...lengths)] });
    this.#infos = diagonal.map(() => scheduler.data({ dtype: 'int32', shape: [1] }));
  }

  /** Resolves once the tasks are submitted. */
  async factorize(): Promise<void> {
    const { tilesPerSide } = this.#matrix;
    const A = (i: number, j: number) => this.#matrix.at(i, j).data;
    const { potrf, trsm, syrk, gemm } = this.#steps;

    for (const [k, info] of this.#infos.entries()) {
      potrf(this.#urgent, [A(k, k).readWrite(), this.#workspace.write(), info.write()]);
      for (let i = k + 1; i < tilesPerSide; i++) {
        trsm(this.#urgent, [A(k, k).read(), A(i, k).readWrite()]);
      }
      for (let j = k + 1; j < tilesPerSide; j++) {
        // Bodies are called only when the program yields, so without this the GPU would idle until the end.
        await this.#scheduler.ready();
        // A potrf alone leaves most of a GPU idle. With its column updated first, it runs beside the rest.
        const gpu = j === k + 1 ? this.#urgent : this.#bulk;
        syrk(gpu, [A(j, k).read(), A(j, j).readWrite()]);
        for (let i = j + 1; i < tilesPerSide; i++) {
          gemm(gpu, [A(i, k).read(), A(j, k).read(), A(i, j).readWrite()]);
        }
      }
    }
  }

  /** Rejects unless every potrf of the latest factorization succeeded. */
  async checkInfo(): Promise<void> {
    const infos = await Promise.all(this.#infos.map((info) => info.get()));
    for (const [k, [info = 0]] of infos.entries()) {
      if (info < 0) throw new Error(`potrf refused its argument ${-info} on tile (${k}, ${k})`);
      const order = this.#matrix.at(k, k).top + info;
      if (info > 0) throw new Error(`The leading minor of order ${order} is not positive definite`);
    }
  }
}
