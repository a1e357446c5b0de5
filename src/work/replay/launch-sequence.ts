import type { Core } from '../../core/core.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import { isSamePrecedence } from '../../device/streams/precedence.js';
import type { StreamOwner } from '../../device/streams/vector-clock.js';
import { isLoopCutShort } from '../../support/turn.js';
import type { Dispatcher } from './dispatcher.js';
import { crossesTenants } from './grouping.js';
import { Segmenter } from './segmenter.js';

type Parts = Pick<Core, 'lanes' | 'sequencer'>;

/** With this many tasks queued ahead of them, launches lose nothing by waiting for the rest of their segment. */
const AMPLE_BACKLOG = 2048;

/** A program that has submitted this many jobs since it last yielded is probably in the middle of a loop. */
const BURST = 128;

/** Beside urgent work, loops yield too often for a burst (see `keepTurnsShort`). They then get this long to fill a segment. */
const LONGEST_FILL_MS = 16;

/**
 * One tenant's buffered launches and closes, in program order. While other tenants' jobs conflict with them, their
 * sequences are merged into this one.
 */
export class LaunchSequence {
  readonly segmenter = new Segmenter();
  readonly tenant: Tenant;
  /** The sequence that takes this tenant's jobs for now, until it is flushed. */
  mergedInto: LaunchSequence | undefined = undefined;
  /** The bytes of the data that its buffered closes will free. */
  closedBytes = 0;
  /** Whether the program awaits one of its jobs. */
  isAwaited = false;

  readonly #core: Parts;
  readonly #dispatcher: Dispatcher;
  readonly #mostClosedBytes: number;
  #merged: LaunchSequence[] = [];
  #addedSinceYield = 0;
  /** When a short turn first ended during the segment that is being filled. */
  #fillingSince: number | undefined;
  #turnsToWait = 0;
  #isWatchingBacklog = false;

  constructor(core: Parts, dispatcher: Dispatcher, tenant: Tenant, mostClosedBytes: number) {
    this.tenant = tenant;
    this.#core = core;
    this.#dispatcher = dispatcher;
    this.#mostClosedBytes = mostClosedBytes;
  }

  get isEmpty(): boolean {
    return this.segmenter.jobs.length === 0;
  }

  /** This and `flush` return whether all the jobs that they passed on have retired. */
  add(job: Job): boolean {
    const { segmenter } = this;
    const { launch } = job.action;
    segmenter.add(job, launch?.kind === 'kernel' ? launch.fingerprint : 0);
    this.#addedSinceYield++;
    if (job.isAwaited) this.isAwaited = true;
    if (launch === undefined) {
      this.closedBytes += bytesFreedBy(job);
      if (this.closedBytes > this.#mostClosedBytes) return this.flush();
    }
    // The GPU should not wait for long work, which hides the cost of its launch anyway.
    if (launch?.kind === 'kernel' && launch.isLong) return this.flush();
    if (!segmenter.isFull) return true;
    // A flush separates merged tenants, which is due once they no longer depend on each other.
    return this.#merged.length > 0 && !crossesTenants(segmenter.jobs) ? this.flush() : this.#sendSegment();
  }

  #sendSegment(): boolean {
    this.#fillingSince = undefined;
    const segment = this.segmenter.cut(this.segmenter.bestLength());
    for (const job of this.closedBytes > 0 ? segment.jobs : []) {
      if (job.action.onlyFrees) this.closedBytes -= bytesFreedBy(job);
    }
    if (this.#dispatcher.send(segment)) return true;
    // The jobs that remain may depend on one that is now pending, so each must be ordered by itself.
    this.#dispatcher.sendSingly(this.takeAll());
    return false;
  }

  flush(): boolean {
    this.closedBytes = 0;
    for (const other of this.#merged) other.mergedInto = undefined;
    this.#merged = [];
    this.#addedSinceYield = 0;
    this.#fillingSince = undefined;
    this.isAwaited = false;
    const { length } = this.segmenter.jobs;
    if (length > 1) return this.#dispatcher.send(this.segmenter.cut(length));
    return this.#dispatcher.sendSingly(this.segmenter.drop(length));
  }

  takeAll(): Job[] {
    this.closedBytes = 0;
    return this.segmenter.drop(this.segmenter.jobs.length);
  }

  /** From now on, the other sequence's tenants add their jobs to this one. */
  merge(other: LaunchSequence): void {
    const all = [other, ...other.#merged.splice(0)];
    for (const each of all) each.mergedInto = this;
    this.#merged.push(...all);
    this.isAwaited ||= other.isAwaited;
  }

  /**
   * Whether the jobs can stay buffered although the program has yielded. A loop that awaits `ready()` yields at no
   * particular task, and a segment that ended there would never recur. If it returns true, it has scheduled another check.
   */
  canWait(): boolean {
    const isBurst = this.#addedSinceYield >= BURST || this.#isBurstCutShort();
    this.#addedSinceYield = 0;
    if (this.isAwaited || this.#merged.some(({ tenant }) => !isSamePrecedence(tenant, this.tenant)))
      return false;
    if (isBurst) this.#waitOneTurn();
    if (this.#turnsToWait > 0) return true;
    if (!this.#hasAmpleBacklog()) return false;
    this.#watchBacklog();
    return true;
  }

  #isBurstCutShort(): boolean {
    if (this.#addedSinceYield === 0 || !isLoopCutShort()) return false;
    const now = performance.now();
    this.#fillingSince ??= now;
    return now - this.#fillingSince < LONGEST_FILL_MS;
  }

  #waitOneTurn(): void {
    this.#turnsToWait++;
    setImmediate(() => {
      this.#turnsToWait--;
      this.#core.sequencer.flushSoon();
    });
  }

  async #watchBacklog(): Promise<void> {
    if (this.#isWatchingBacklog) return;
    this.#isWatchingBacklog = true;
    await this.#core.lanes.until(() => this.isEmpty || !this.#hasAmpleBacklog());
    this.#isWatchingBacklog = false;
    this.#core.sequencer.flushSoon();
  }

  /** Tasks that wait for other places do not count, since the buffered jobs would not be queued behind them. */
  #hasAmpleBacklog(): boolean {
    const places = [this, ...this.#merged].map(({ tenant }) => tenant.place);
    const isOurs = ({ place }: StreamOwner) => places.includes(place);
    return places.every((place) => {
      let tasks = 0;
      for (const { group, owner, clock, unfinishedTasks } of this.#core.lanes.timelines) {
        const isAhead = group && isSamePrecedence(group, this.tenant) && owner?.places.includes(place);
        if (isAhead && clock.remoteWaits.every(isOurs)) tasks += unfinishedTasks;
      }
      return tasks >= AMPLE_BACKLOG;
    });
  }
}

function bytesFreedBy(close: Job): number {
  return (close.accesses[0] as DataAccess).data.whole.bytes;
}
