import { DataPlace, type GpuPlace, type Scheduler, type Task } from 'execplace';
import type { Kernels } from './kernels.js';
import { Tenant } from './tenant.js';
import type { Neighbour } from './trials.js';

/** The neighbour. It shares the urgent side's scheduler and thread. */
export class Bulk extends Tenant<Neighbour> {
  readonly #place: GpuPlace;
  #random = 1;

  constructor(scheduler: Scheduler, place: GpuPlace, kernels: Kernels, work: Neighbour) {
    super(scheduler, scheduler.on(place), kernels, work, work.kind === 'transfers' ? 2 : work.chains);
    this.#place = place;
  }

  /** Gives its tasks per second, from the first submit until all are over. */
  async runUntil(isOver: () => boolean): Promise<number> {
    const [start, before] = [performance.now(), this.tasks];
    await (this.work.isFed ? this.#feed(isOver) : this.#goByRounds(isOver));
    await this.scheduler.wait();
    return ((this.tasks - before) / (performance.now() - start)) * 1e3;
  }

  async #feed(isOver: () => boolean): Promise<void> {
    while (!isOver()) {
      await this.scheduler.ready(this.#place);
      this.#submit();
    }
  }

  async #goByRounds(isOver: () => boolean): Promise<void> {
    for (let earlier: Promise<unknown> | undefined; !isOver(); ) {
      const round = Promise.all(Array.from({ length: this.work.roundTasks }, () => this.#submit().done));
      await earlier;
      earlier = round;
    }
  }

  #submit(): Task {
    switch (this.work.kind) {
      case 'chains':
        return this.spin();
      case 'sweeps':
        return this.sweep();
      case 'churn':
        return this.#churn();
      case 'transfers':
        return this.#transfer();
    }
  }

  #churn(): Task {
    this.#random = (this.#random * 48_271) % (2 ** 31 - 1);
    using scratch = this.scheduler.data({ dtype: 'uint8', shape: [1 + (this.#random % this.work.bytes)] });
    return this.gpu.launch(
      this.kernels.spin,
      this.geometry,
      this.work.nanoseconds,
      this.nextBuffer().readWrite(),
      scratch.write(),
    );
  }

  /** Each task uses its buffer on the other side of the bus. One goes up while the other comes down. */
  #transfer(): Task {
    const at = [0, 3].includes(this.tasks % 4) ? this.#place.dataPlace : DataPlace.host();
    return this.gpu.launch(this.kernels.spin, this.geometry, 0, this.nextBuffer().readWrite(at), null);
  }
}
