import type { Data, GpuPlace, Scheduler } from 'execplace';
import { type Arrivals, clockMs } from '../../src/tools/lab/arrivals.js';
import type { Kernels } from './kernels.js';
import { Tenant } from './tenant.js';
import { MEAN_GAP_MICROSECONDS, type Request } from './trials.js';

export const planOf = (count: number) => ({ perSecond: 1e6 / MEAN_GAP_MICROSECONDS, count, seed: 1 });

export class Urgent extends Tenant<Request> {
  readonly #input: Uint32Array;

  constructor(scheduler: Scheduler, place: GpuPlace, kernels: Kernels, request: Request) {
    super(scheduler, scheduler.on(place, { priority: 1 }), kernels, request, 1);
    this.#input = new Uint32Array(request.kind === 'copies' ? request.bytes / 4 : 0);
  }

  async warmUp(count: number): Promise<void> {
    for (let i = 0; i < count; i++) await this.#send();
  }

  /** Gives each request's seconds, from its arrival until its promise has resolved. */
  async serve(arrivals: Arrivals, count: number): Promise<number[]> {
    const answers: Promise<number>[] = [];
    await arrivals.run(planOf(count), (stamp) =>
      answers.push(this.#send().then(() => (clockMs() - clockMs(stamp)) / 1e3)),
    );
    return Promise.all(answers);
  }

  #send(): Promise<unknown> {
    if (this.work.kind === 'copies') return this.#sendWithCopies();
    return (this.work.kind === 'sweep' ? this.sweep() : this.spin()).done;
  }

  async #sendWithCopies(): Promise<void> {
    const [buffer] = this.buffers as [Data<'uint32'>];
    const sent = this.tasks;
    this.#input[0] = sent;
    buffer.set(this.#input);
    this.spin();
    const [count] = await buffer.get({ length: this.work.replyBytes / 4 });
    if (count !== sent + 1) throw new Error(`request ${sent} was answered with ${count}`);
  }
}
