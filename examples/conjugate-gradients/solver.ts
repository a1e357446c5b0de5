import type { Data, Executor, GpuPlace, RecordedGraph, Scheduler } from 'execplace';

type Reals = Data<'float64'>;

/** Solves A x = b on a square grid, where A is the five-point stencil with zeros beyond the edges. */
export class ConjugateGradients {
  readonly x: Reals;
  /** Not zero while the residual's 2-norm is above the tolerance. */
  readonly unsolved: Data<'int32'>;
  readonly iterations: Data<'int32'>;
  readonly #scheduler: Scheduler;
  readonly #gpu: Executor<GpuPlace>;
  readonly #tolerance: number;
  readonly #data: Record<'b' | 'r' | 'p' | 'q' | 'pq' | 'rr' | 'rrNext' | 'beta', Reals>;

  constructor(scheduler: Scheduler, place: GpuPlace, b: Reals, tolerance: number) {
    const field = () => scheduler.data({ dtype: 'float64', shape: b.shape });
    const real = () => scheduler.data({ dtype: 'float64', shape: [] });
    this.x = field();
    this.unsolved = scheduler.data({ dtype: 'int32', shape: [] });
    this.iterations = scheduler.data({ dtype: 'int32', shape: [] });
    this.#scheduler = scheduler;
    this.#gpu = scheduler.on(place);
    this.#tolerance = tolerance;
    this.#data = {
      b,
      r: field(),
      p: field(),
      q: field(),
      pq: real(),
      rr: real(),
      rrNext: real(),
      beta: real(),
    };
  }

  /** Starts from x = 0. */
  start(): void {
    const { x, unsolved, iterations } = this;
    const { b, r, p, rr } = this.#data;
    this.#gpu.parallelFor(
      x.shape,
      { b: b.read(), x: x.write(), r: r.write(), p: p.write(), rr: rr.reduce('sum') },
      `x(i, j) = 0;
       r(i, j) = p(i, j) = b(i, j);
       rr += b(i, j) * b(i, j);`,
    );
    this.#gpu.parallelFor(
      [],
      {
        rr: rr.read(),
        tolerance: this.#tolerance,
        unsolved: unsolved.write(),
        iterations: iterations.write(),
      },
      `unsolved = rr > tolerance * tolerance;
       iterations = 0;`,
    );
  }

  /** One iteration. Its scalars never leave the device. */
  step(): void {
    const { x, unsolved, iterations } = this;
    const { r, p, q, pq, rr, rrNext, beta } = this.#data;
    const gpu = this.#gpu;
    gpu.parallelFor(
      x.shape,
      { p: p.read(), q: q.write(), pq: pq.reduce('sum') },
      `const long long last = p.extent(0) - 1;
       const double along = (i > 0 ? p(i - 1, j) : 0) + (i < last ? p(i + 1, j) : 0);
       const double across = (j > 0 ? p(i, j - 1) : 0) + (j < last ? p(i, j + 1) : 0);
       q(i, j) = 4 * p(i, j) - along - across;
       pq += p(i, j) * q(i, j);`,
    );
    gpu.parallelFor(
      x.shape,
      {
        rr: rr.read(),
        pq: pq.read(),
        p: p.read(),
        q: q.read(),
        x: x.readWrite(),
        r: r.readWrite(),
        rrNext: rrNext.reduce('sum'),
      },
      `const double alpha = rr / pq;
       x(i, j) += alpha * p(i, j);
       r(i, j) -= alpha * q(i, j);
       rrNext += r(i, j) * r(i, j);`,
    );
    gpu.parallelFor(
      [],
      {
        rrNext: rrNext.read(),
        rr: rr.readWrite(),
        beta: beta.write(),
        tolerance: this.#tolerance,
        unsolved: unsolved.write(),
        iterations: iterations.readWrite(),
      },
      `beta = rrNext / rr;
       rr = rrNext;
       unsolved = rr > tolerance * tolerance;
       iterations += 1;`,
    );
    gpu.parallelFor(
      x.shape,
      { beta: beta.read(), r: r.read(), p: p.readWrite() },
      'p(i, j) = r(i, j) + beta * p(i, j);',
    );
  }

  /** A graph whose one launch iterates on the device until the residual is small enough. */
  recordLoop(atMost: number): Promise<RecordedGraph> {
    return this.#scheduler.record(() => this.step(), { while: this.unsolved, atMost });
  }
}
