import type { Data, Executor, GpuPlace, Scheduler, Task } from 'execplace';
import type { Kernels } from './kernels.js';
import type { Neighbour, Request } from './trials.js';

/** What the urgent side and its neighbour have in common: kernels that count themselves, and the check of that. */
export class Tenant<Work extends Request | Neighbour> {
  protected readonly scheduler: Scheduler;
  protected readonly gpu: Executor<GpuPlace>;
  protected readonly kernels: Kernels;
  protected readonly work: Work;
  protected readonly geometry: { grid: number; block: number };
  protected readonly buffers: Data<'uint32'>[];
  /** The kernels that are submitted, and whose counts `verify` should find. */
  protected tasks = 0;

  constructor(scheduler: Scheduler, gpu: Executor<GpuPlace>, kernels: Kernels, work: Work, buffers: number) {
    this.scheduler = scheduler;
    this.gpu = gpu;
    this.kernels = kernels;
    this.work = work;
    this.geometry = { grid: work.blocks, block: work.threads };
    const shape = [work.kind === 'churn' ? 1 : work.bytes / 4];
    this.buffers = Array.from({ length: buffers }, () => scheduler.data({ dtype: 'uint32', shape, fill: 0 }));
  }

  /** The buffers take turns. */
  protected nextBuffer(): Data<'uint32'> {
    return this.buffers[this.tasks++ % this.buffers.length] as Data<'uint32'>;
  }

  protected spin(): Task {
    return this.gpu.launch(
      this.kernels.spin,
      this.geometry,
      this.work.nanoseconds,
      this.nextBuffer().readWrite(),
      null,
    );
  }

  protected sweep(): Task {
    return this.gpu.launch(
      this.kernels.sweep,
      this.geometry,
      this.work.bytes / 32,
      this.nextBuffer().readWrite(),
    );
  }

  async verify(): Promise<void> {
    const counts = await Promise.all(this.buffers.map((buffer) => buffer.get({ length: 1 })));
    const sum = counts.reduce((total, [count = 0]) => total + count, 0);
    if (sum !== this.tasks) throw new Error(`${this.tasks} tasks of ${this.work.kind} counted to ${sum}`);
  }
}
