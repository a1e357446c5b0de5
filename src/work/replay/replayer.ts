import type { Runtime } from '../../api/runtime.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { Gatherer } from '../../core/order/sequencer.js';
import type { Site } from '../../device/streams/place-runtime.js';
import { GpuLaunch } from '../tasks/gpu-actions.js';
import { Dispatcher } from './dispatcher.js';
import { Strand } from './launch-sequence.js';

/** All of a graph's temporaries have memory at once, so a segment ends when this much of them is closed. */
const MOST_CLOSED_BYTES = 32 * 2 ** 20;

/**
 * Sorts launches, and the closes among them, into strands. No job conflicts with one in another strand, so each
 * tenant's loop is seen by itself, however the tenants interleave.
 */
export class Replayer implements Gatherer {
  readonly #runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #mostClosedBytes: number;
  readonly #strands = new WeakMap<Site, Strand>();
  #latest: Strand | undefined;
  /** All that have jobs, and maybe more. The oldest first. */
  #open: Strand[] = [];

  constructor(runtime: Runtime, memoryLimit: number) {
    this.#runtime = runtime;
    this.#dispatcher = new Dispatcher(runtime);
    this.#mostClosedBytes = Math.min(MOST_CLOSED_BYTES, memoryLimit / 8);
  }

  get isEmpty(): boolean {
    return this.#open.length === 0;
  }

  accepts({ action, namesDataPlace }: Job): boolean {
    if (action instanceof GpuLaunch) return action.isReplayable && !namesDataPlace;
    return action === this.#runtime.freeing;
  }

  add(job: Job): boolean {
    const strand = job.action === this.#runtime.freeing ? this.#strandUsing(job) : this.#strandOf(job);
    if (strand === undefined) return this.#dispatcher.sendSingly([job]);
    if (this.#open.length === 1 && this.#open[0] === strand) return strand.add(job);

    if (!this.#open.includes(strand)) this.#open.push(strand);
    const others = this.#open.filter((other) => other !== strand && other.stretch.conflictsWith(job));
    return others.length === 0 ? strand.add(job) : this.#merge(strand, others, job);
  }

  #strandOf({ action }: Job): Strand {
    const { site } = (action as GpuLaunch).origin;
    if (this.#latest?.site !== site) {
      this.#latest =
        this.#strands.get(site) ?? new Strand(this.#runtime, this.#dispatcher, site, this.#mostClosedBytes);
      this.#strands.set(site, this.#latest);
    }
    return this.#latest.takenInBy ?? this.#latest;
  }

  #strandUsing(close: Job): Strand | undefined {
    return this.#open.find(({ stretch }) => stretch.conflictsWith(close));
  }

  #merge(strand: Strand, others: readonly Strand[], last: Job): boolean {
    const jobs = [strand, ...others].flatMap((each) => each.takeAll()).sort((a, b) => a.serial - b.serial);
    for (const other of others) strand.takeIn(other);
    this.#open = this.#open.filter((each) => !others.includes(each));

    jobs.push(last);
    const stall = jobs.findIndex((job) => !strand.add(job));
    if (stall >= 0) this.#dispatcher.sendSingly(jobs.slice(stall + 1));
    return stall < 0;
  }

  makeWayFor(job: Job): void {
    const { hostTally } = this.#runtime;
    const isOnGpu = job.action.tally !== undefined && job.action.tally !== hostTally;
    // Memory that it takes out of turn may be what earlier tasks need for their temporaries.
    const wouldOvertake = ({ closedBytes }: Strand) =>
      closedBytes > 0 && isOnGpu && job.accesses.some(lacksDeviceMemory);
    this.#flushUnless((strand) => !strand.stretch.conflictsWith(job) && !wouldOvertake(strand));
  }

  hurry(job: Job): void {
    this.#strandOf(job).isAwaited = true;
  }

  yielded(): void {
    this.#flushUnless((strand) => !strand.isEmpty && strand.canWait());
  }

  flush(): void {
    this.#flushUnless(() => false);
  }

  #flushUnless(stays: (strand: Strand) => boolean): void {
    if (this.isEmpty) return;
    const staying: Strand[] = [];
    for (const strand of this.#open) {
      if (stays(strand)) staying.push(strand);
      else strand.flush();
    }
    this.#open = staying;
  }
}

function lacksDeviceMemory({ data }: DataAccess): boolean {
  return data.bytes > 0 && !data.copies.some((copy) => copy?.place.kind === 'device');
}
