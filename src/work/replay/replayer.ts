import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { LaunchBuffer } from '../../core/order/sequencer.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import { Dispatcher, type DispatchParts } from './dispatcher.js';
import { LaunchSequence } from './launch-sequence.js';

/** All of a graph's temporaries have memory at the same time, so a segment ends once it has closed this much data. */
const MOST_CLOSED_BYTES = 32 * 2 ** 20;

/**
 * The entry to automatic replay. It sorts ready launches, and the closes among them, into a sequence for each tenant. No
 * job conflicts with one in another sequence, so each tenant's loop is seen by itself, however the tenants interleave.
 */
export class Replayer implements LaunchBuffer {
  readonly #core: DispatchParts;
  readonly #dispatcher: Dispatcher;
  readonly #mostClosedBytes: number;
  readonly #sequences = new WeakMap<Tenant, LaunchSequence>();
  /** That of the latest launch's tenant, which saves most look-ups. */
  #latest: LaunchSequence | undefined;
  /** The sequences that may have jobs, the oldest first. */
  #open: LaunchSequence[] = [];

  constructor(core: DispatchParts, memoryLimit: number) {
    this.#core = core;
    this.#dispatcher = new Dispatcher(core);
    this.#mostClosedBytes = Math.min(MOST_CLOSED_BYTES, memoryLimit / 8);
  }

  get isEmpty(): boolean {
    return this.#open.length === 0;
  }

  accepts({ action, namesDataPlace }: Job): boolean {
    const { launch } = action;
    if (launch === undefined) return action.onlyFrees === true;
    return launch.kind === 'kernel' && launch.isReplayable && !namesDataPlace;
  }

  add(job: Job): boolean {
    const { launch } = job.action;
    const sequence = launch === undefined ? this.#sequenceUsing(job) : this.#sequenceOf(launch.tenant);
    if (sequence === undefined) return this.#dispatcher.sendSingly([job]);
    if (this.#open.length === 1 && this.#open[0] === sequence) return sequence.add(job);

    if (!this.#open.includes(sequence)) this.#open.push(sequence);
    const others = this.#open.filter((other) => other !== sequence && other.segmenter.conflictsWith(job));
    return others.length === 0 ? sequence.add(job) : this.#merge(sequence, others, job);
  }

  #sequenceOf(tenant: Tenant): LaunchSequence {
    if (this.#latest?.tenant !== tenant) {
      this.#latest =
        this.#sequences.get(tenant) ??
        new LaunchSequence(this.#core, this.#dispatcher, tenant, this.#mostClosedBytes);
      this.#sequences.set(tenant, this.#latest);
    }
    return this.#latest.mergedInto ?? this.#latest;
  }

  /** A close joins the launches that use its data. If there are none, it need not be buffered. */
  #sequenceUsing(close: Job): LaunchSequence | undefined {
    return this.#open.find(({ segmenter }) => segmenter.conflictsWith(close));
  }

  /** Moves the others' jobs into `sequence`, in program order, and then adds `last`. */
  #merge(sequence: LaunchSequence, others: readonly LaunchSequence[], last: Job): boolean {
    const jobs = interleaved([sequence, ...others].map((each) => each.takeAll()));
    for (const other of others) sequence.merge(other);
    this.#open = this.#open.filter((each) => !others.includes(each));

    jobs.push(last);
    const stall = jobs.findIndex((job) => !sequence.add(job));
    if (stall >= 0) this.#dispatcher.sendSingly(jobs.slice(stall + 1));
    return stall < 0;
  }

  flushAheadOf(job: Job): void {
    const isOnGpu = job.action.counters?.places !== undefined;
    // If the job allocated first, it might take the memory that the earlier tasks need for their temporaries.
    const wouldOvertake = ({ closedBytes }: LaunchSequence) =>
      closedBytes > 0 && isOnGpu && job.accesses.some(lacksDeviceMemory);
    this.#flushUnless((sequence) => !sequence.segmenter.conflictsWith(job) && !wouldOvertake(sequence));
  }

  onAwaited({ action: { launch } }: Job): void {
    if (launch) this.#sequenceOf(launch.tenant).isAwaited = true;
  }

  onYield(): void {
    this.#flushUnless((sequence) => !sequence.isEmpty && sequence.canWait());
  }

  flush(): void {
    this.#flushUnless(() => false);
  }

  #flushUnless(stays: (sequence: LaunchSequence) => boolean): void {
    if (this.isEmpty) return;
    const staying: LaunchSequence[] = [];
    for (const sequence of this.#open) {
      if (stays(sequence)) staying.push(sequence);
      else sequence.flush();
    }
    this.#open = staying;
    // Its place may be closed next, and must not be kept alive.
    if (staying.length === 0) this.#latest = undefined;
  }
}

/** By the jobs' serials, except that each list keeps its own order. That may differ, since fusion moves jobs. */
function interleaved(lists: readonly (readonly Job[])[]): Job[] {
  const entries = lists.flatMap((jobs) => {
    let latest = 0;
    return jobs.map((job) => {
      latest = Math.max(latest, job.serial);
      return { job, latest };
    });
  });
  return entries.sort((a, b) => a.latest - b.latest).map(({ job }) => job);
}

function lacksDeviceMemory({ data }: DataAccess): boolean {
  return data.bytes > 0 && !data.coherence.instances.some((instance) => instance?.place.kind === 'device');
}
