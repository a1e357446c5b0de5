import { setImmediate } from 'node:timers/promises';
import type { DataAccess } from '../data/state.js';
import type { Site } from '../issue/station.js';
import type { Job } from '../order/job.js';
import type { Gatherer } from '../order/sequencer.js';
import type { Runtime } from '../runtime.js';
import { GpuLaunch } from '../tasks/gpu-actions.js';
import type { Part } from './part.js';
import { Pattern } from './pattern.js';
import { type Entry, PatternCache } from './pattern-cache.js';
import { Payback } from './payback.js';
import { type Segment, Stretch } from './stretch.js';

/** All of a graph's temporaries have memory at once, so a segment ends when this much of them is closed. */
const MOST_CLOSED_BYTES = 32 * 2 ** 20;

/** With this many tasks queued ahead of them, launches lose nothing by waiting for the rest of their segment. */
const AMPLE_BACKLOG = 2048;

const CLOSE_FINGERPRINT = 2;

/** Gathers launches and the closes among them, cuts them into segments, and sends known ones out as graphs. */
export class Replayer implements Gatherer {
  readonly #runtime: Runtime;
  readonly #stretch = new Stretch();
  readonly #payback = new Payback();
  readonly #cache: PatternCache;
  readonly #mostClosedBytes: number;
  #closedBytes = 0;
  /** Since the program last yielded. */
  #hasCut = false;
  /** Whether each job so far was planned at once. A graph must not go ahead of one that was held instead. */
  #isSmooth = true;

  constructor(runtime: Runtime, memoryLimit: number) {
    this.#runtime = runtime;
    this.#cache = new PatternCache(this.#payback, (segment) => new Pattern(runtime, segment));
    this.#mostClosedBytes = Math.min(MOST_CLOSED_BYTES, memoryLimit / 8);
  }

  get isEmpty(): boolean {
    return this.#stretch.jobs.length === 0;
  }

  accepts({ action, namesDataPlace }: Job): boolean {
    if (action instanceof GpuLaunch) return action.fingerprint !== 0 && !namesDataPlace;
    return action === this.#runtime.freeing;
  }

  add(job: Job): boolean {
    const stretch = this.#stretch;
    if (job.action instanceof GpuLaunch) {
      stretch.add(job, job.action.fingerprint);
    } else if (stretch.sharesDataWith(job)) {
      stretch.add(job, CLOSE_FINGERPRINT);
      this.#closedBytes += (job.accesses[0] as DataAccess).data.bytes;
      if (this.#closedBytes > this.#mostClosedBytes) return this.flush();
    } else {
      this.#runtime.sequencer.admit(job);
    }
    return stretch.isFull ? this.#cut() : true;
  }

  #cut(): boolean {
    this.#hasCut = true;
    this.#send(this.#stretch.cut(this.#stretch.bestLength()));
    this.#closedBytes = 0;
    return this.#isSmooth || this.flush();
  }

  makeWayFor(job: Job): void {
    if (this.#stretch.sharesDataWith(job)) this.flush();
  }

  flush(): boolean {
    const { length } = this.#stretch.jobs;
    if (length > 1 && this.#isSmooth) this.#send(this.#stretch.cut(length));
    else if (length > 0) this.#admitAll(this.#stretch.drop(length));
    const wasSmooth = this.#isSmooth;
    this.#isSmooth = true;
    this.#hasCut = false;
    this.#closedBytes = 0;
    return wasSmooth;
  }

  /** A loop that awaits `ready()` yields at no particular task, and a segment that ended there would never recur. */
  patience(): Promise<unknown> | undefined {
    const hasCut = this.#hasCut;
    this.#hasCut = false;
    const first = this.#stretch.jobs[0]?.action;
    if (!hasCut && !(first instanceof GpuLaunch && this.#hasAmpleBacklog(first.origin.site)))
      return undefined;

    const sites = new Set<Site>();
    for (const { action, outcome } of this.#stretch.jobs) {
      if (outcome?.done) return undefined;
      if (action instanceof GpuLaunch) sites.add(action.origin.site);
    }
    const { ledger, sequencer } = this.#runtime;
    const { serial } = sequencer;
    const canWait = () => sites.size > 0 && [...sites].every((site) => this.#hasAmpleBacklog(site));
    if (canWait()) return ledger.until(() => sequencer.serial !== serial || !canWait());
    return hasCut && new Set([...sites].map(({ urgency }) => urgency)).size === 1
      ? setImmediate()
      : undefined;
  }

  #hasAmpleBacklog({ station: { place }, urgency }: Site): boolean {
    let tasks = 0;
    for (const track of this.#runtime.engine.tracks) {
      if (track.group?.urgency === urgency && track.station?.places.includes(place))
        tasks += track.unfinishedTasks;
    }
    return tasks >= AMPLE_BACKLOG;
  }

  #send(segment: Segment): void {
    const { jobs } = segment;
    const entry = this.#cache.sight(segment);
    if (!entry) {
      this.#admitAll(jobs);
      return;
    }
    const jobsAt = (positions: readonly number[]) =>
      positions.length === jobs.length ? jobs : positions.map((position) => jobs[position] as Job);
    for (const part of entry.pattern.parts) this.#sendPart(part, jobsAt(part.positions), entry);
    this.#admitAll(jobsAt(entry.pattern.closes));
  }

  #sendPart(part: Part, members: readonly Job[], { sightings }: Entry): void {
    const mark = this.#isSmooth ? part.replay(members) : undefined;
    if (mark === undefined) {
      this.#admitAll(members);
      const isDue = !part.graph && this.#payback.isDue(members.length, sightings);
      if (isDue && part.build(members)) this.#payback.built(members.length);
      return;
    }
    this.#payback.replayed(members.length);
    const { sequencer } = this.#runtime;
    for (let i = 0; i < members.length; i++) {
      const job = members[i] as Job;
      job.mark = mark;
      sequencer.finish(job);
    }
  }

  #admitAll(jobs: readonly Job[]): void {
    const { sequencer } = this.#runtime;
    for (let i = 0; i < jobs.length; i++) {
      const job = jobs[i] as Job;
      sequencer.admit(job);
      if (!job.isDecided) this.#isSmooth = false;
    }
  }
}
