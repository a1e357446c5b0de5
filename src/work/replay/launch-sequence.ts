import type { Runtime } from '../../api/runtime.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { Site } from '../../device/streams/place-runtime.js';
import { isLoopCutShort } from '../../support/turn.js';
import type { Dispatcher } from './dispatcher.js';
import { crossesSites } from './grouping.js';
import { Stretch } from './segmenter.js';

/** With this many tasks queued ahead of them, launches lose nothing by waiting for the rest of their segment. */
const AMPLE_BACKLOG = 2048;

/** A program that has submitted this many since it last yielded may well be in mid-loop. */
const BURST = 128;

/** Short turns hide a loop's pace, so it gets as long to fill a segment as the slowest bursts would take. */
const LONGEST_FILL_MS = 16;

/** The gathered jobs of one site, and for a time those of the sites that they have dependencies with. */
export class Strand {
  readonly stretch = new Stretch();
  readonly site: Site;
  /** The strand that has taken this one's site in, until it is flushed. */
  takenInBy: Strand | undefined = undefined;
  closedBytes = 0;
  isAwaited = false;

  readonly #runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #mostClosedBytes: number;
  #guests: Strand[] = [];
  #addedSinceYield = 0;
  /** When a short turn first ended in the segment that is being filled. */
  #fillingSince: number | undefined;
  #turnsToWait = 0;
  #isWatchingBacklog = false;

  constructor(runtime: Runtime, dispatcher: Dispatcher, site: Site, mostClosedBytes: number) {
    this.site = site;
    this.#runtime = runtime;
    this.#dispatcher = dispatcher;
    this.#mostClosedBytes = mostClosedBytes;
  }

  get isEmpty(): boolean {
    return this.stretch.jobs.length === 0;
  }

  /** Like `flush`, returns whether all that it has sent on was planned at once. */
  add(job: Job): boolean {
    const { stretch } = this;
    stretch.add(job);
    this.#addedSinceYield++;
    if (job.outcome?.done !== undefined) this.isAwaited = true;
    if (job.action === this.#runtime.freeing) {
      this.closedBytes += bytesOf(job);
      if (this.closedBytes > this.#mostClosedBytes) return this.flush();
    }
    if (!stretch.isFull) return true;
    // Sites that no longer depend on each other go their own ways again.
    return this.#guests.length > 0 && !crossesSites(stretch.jobs) ? this.flush() : this.#cut();
  }

  #cut(): boolean {
    this.#fillingSince = undefined;
    const segment = this.stretch.cut(this.stretch.bestLength());
    for (const job of this.closedBytes > 0 ? segment.jobs : []) {
      if (job.action === this.#runtime.freeing) this.closedBytes -= bytesOf(job);
    }
    if (this.#dispatcher.send(segment)) return true;
    // A graph must not go ahead of a job that was held.
    this.#dispatcher.sendSingly(this.takeAll());
    return false;
  }

  flush(): boolean {
    this.closedBytes = 0;
    for (const guest of this.#guests) guest.takenInBy = undefined;
    this.#guests = [];
    this.#addedSinceYield = 0;
    this.#fillingSince = undefined;
    this.isAwaited = false;
    const { length } = this.stretch.jobs;
    if (length > 1) return this.#dispatcher.send(this.stretch.cut(length));
    return this.#dispatcher.sendSingly(this.stretch.drop(length));
  }

  takeAll(): Job[] {
    this.closedBytes = 0;
    return this.stretch.drop(this.stretch.jobs.length);
  }

  /** From now on the other's sites are this one's. */
  takeIn(other: Strand): void {
    const guests = [other, ...other.#guests.splice(0)];
    for (const guest of guests) guest.takenInBy = this;
    this.#guests.push(...guests);
    this.isAwaited ||= other.isAwaited;
  }

  /**
   * Asked when the program yields. A loop that awaits `ready()` does so at no particular task, and a segment that
   * ended there would never recur. If the jobs can wait, it sees to it that it is asked again.
   */
  canWait(): boolean {
    const isBurst = this.#addedSinceYield >= BURST || this.#isBurstCutShort();
    this.#addedSinceYield = 0;
    if (this.isAwaited || this.#guests.some(({ site }) => site.urgency !== this.site.urgency)) return false;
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
      this.#runtime.sequencer.closeSoon();
    });
  }

  async #watchBacklog(): Promise<void> {
    if (this.#isWatchingBacklog) return;
    this.#isWatchingBacklog = true;
    await this.#runtime.ledger.until(() => this.isEmpty || !this.#hasAmpleBacklog());
    this.#isWatchingBacklog = false;
    this.#runtime.sequencer.closeSoon();
  }

  /** Tasks that wait for other places do not count, since these jobs need not queue behind them. */
  #hasAmpleBacklog(): boolean {
    const places = [this, ...this.#guests].map(({ site }) => site.station.place);
    const isOurs = ({ place }: Site['station']) => places.includes(place);
    return places.every((place) => {
      let tasks = 0;
      for (const { group, station, clock, unfinishedTasks } of this.#runtime.engine.tracks) {
        const isAhead = group?.urgency === this.site.urgency && station?.places.includes(place);
        if (isAhead && clock.ties.every(isOurs)) tasks += unfinishedTasks;
      }
      return tasks >= AMPLE_BACKLOG;
    });
  }
}

function bytesOf(close: Job): number {
  return (close.accesses[0] as DataAccess).data.whole.bytes;
}
