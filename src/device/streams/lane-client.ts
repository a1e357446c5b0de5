import { availableParallelism } from 'node:os';
// Not the global `setImmediate`, which a user's tests may fake: the lanes stay muted until it calls back.
import { setImmediate } from 'node:timers';
import { addon, type Handle, type StreamInfo } from '../../../native/binding.js';
import type { ExecPlaceError } from '../../../native/errors.js';
import type { Failure } from '../../support/failure.js';
import type { Stats } from '../../support/stats.js';
import { LOWEST_RANK } from './precedence.js';
import { SyncPointSet } from './sync-point-set.js';
import {
  type Listener,
  type OperationObserver,
  type StreamSet,
  StreamTimeline,
  type SyncPoint,
  type TimelineClient,
} from './timeline.js';
import type { StreamOwner } from './vector-clock.js';

/** Waking a sleeping event loop takes longer than a small kernel does, so the loop polls for this long instead. */
const BUSY_POLL_MS = 0.1;

/** Urgent work tends to come after a pause, and then its sleeping lane needs time to wake as well. */
const URGENT_BUSY_POLL_MS = 0.5;

/** A model's graph takes a millisecond or so, and after a sleep of that length, waking adds a tenth to it. */
const MODEL_BUSY_POLL_MS = 3;

/** How many threads may help a lane to launch kernels. They spin, so they and the lane get at most half of the cores. */
const MOST_HELPERS = Math.min(Math.max(Math.floor(availableParallelism() / 2) - 1, 0), 3);

/**
 * One scheduler's link to its lanes, the native threads that call the driver. `flush` sends them commands, and `poll`
 * reads their progress.
 */
export class LaneClient implements TimelineClient {
  readonly timelines: StreamTimeline[] = [];
  readonly stats: Stats;
  stamp = 0;
  /** Whether there has been a preemptible tenant, with or without a stream. */
  hasPreemptible = false;
  observer: OperationObserver | undefined = undefined;
  /** Whether the scheduler's close has timed out. */
  isAbandoned = false;

  readonly #onError: (error: ExecPlaceError) => Failure;
  readonly #lanes = new Map<StreamOwner, number>();
  /** The conditions that `until` waits for, by the function that resolves each wait. */
  readonly #conditions = new Map<() => void, () => boolean>();
  /** The order in which timelines send their commands and report their progress. */
  #urgentFirst: readonly StreamTimeline[] = [];
  #preemptible: readonly StreamTimeline[] = [];
  /** The owners that are closing, and this client if they all are. */
  readonly #closing = new WeakSet<StreamOwner | this>();
  #leastRank = LOWEST_RANK;
  #laneCount = 0;
  #handle: Handle<'lanes'> | undefined;
  #progress = new Float64Array(0);
  #isBusy = false;
  /** When busy polling ends, or 0 if it is off. */
  #busyPollUntil = 0;
  #hasUnsentModel = false;

  /** `onError` is told when a driver call fails on a lane. All the work in flight gets the failure that it returns. */
  constructor(stats: Stats, onError: (error: ExecPlaceError) => Failure) {
    this.stats = stats;
    this.#onError = onError;
  }

  /** Gives a timeline for one of the group's streams. The lane of the group's owner starts with its first stream. */
  bind(group: StreamSet, stream: StreamInfo): StreamTimeline {
    const { owner } = group;
    this.#handle ??= addon.openLanes(() => this.poll());
    let lane = this.#lanes.get(owner);
    if (lane === undefined) {
      lane = this.#laneCount++;
      addon.openLane(this.#handle, lane, owner.place.info.handle, MOST_HELPERS);
      this.#lanes.set(owner, lane);
    }

    const { timelines } = this;
    const timeline = timelines.find((each) => !each.owner) ?? new StreamTimeline(this, timelines.length);
    timeline.nativeId = addon.bindTimeline(
      this.#handle,
      timeline.id,
      lane,
      stream.handle,
      group.rank,
      group.isPreemptible,
    );
    timeline.owner = owner;
    timeline.group = group;
    timeline.stream = stream.address;
    timelines[timeline.id] = timeline;
    this.#urgentFirst = timelines.toSorted((a, b) => (b.group?.urgency ?? 0) - (a.group?.urgency ?? 0));
    this.#preemptible = timelines.filter((each) => each.group?.isPreemptible);
    this.#progress = new Float64Array(2 * timelines.length);
    if (this.#closing.has(owner) || this.#closing.has(this)) this.releaseHolds(owner);
    return timeline;
  }

  /** Ends the lane of an owner that has no work left, and frees its timelines for reuse. */
  async unbind(owner: StreamOwner): Promise<void> {
    const lane = this.#lanes.get(owner);
    if (!this.#handle || lane === undefined) return;
    this.#lanes.delete(owner);
    await addon.closeLane(this.#handle, lane);
    for (const timeline of this.timelines) {
      if (timeline.owner === owner) timeline.owner = timeline.group = undefined;
    }
  }

  /** Wakes a sleeping lane early, so that waking overlaps with the planning of its next work. */
  wake(owner: StreamOwner): void {
    const lane = this.#lanes.get(owner);
    if (this.#handle && lane !== undefined) addon.wakeLane(this.#handle, lane);
  }

  /**
   * Work of this rank waits for the point. So whatever leads up to it, and has a lower rank, is not held. Returns
   * whether any of that is preemptible, since work of a still higher rank may hold it.
   */
  expedite(point: SyncPoint, rank: number): boolean {
    let mayBeHeld = false;
    for (const timeline of this.#preemptible) {
      const position =
        timeline === point.timeline ? point.position : (point.clock.positions[timeline.id] ?? 0);
      if (position <= timeline.completed) continue;
      mayBeHeld = true;
      if (rank > (timeline.group?.rank ?? rank))
        addon.expedite(this.#handle as Handle<'lanes'>, timeline.id, position, rank);
    }
    return mayBeHeld;
  }

  /** Until the next call, all preemptible work has at least this rank. */
  setLeastRank(rank: number): void {
    if (!this.#handle || rank === this.#leastRank) return;
    this.#leastRank = rank;
    addon.setLeastRank(this.#handle, rank);
  }

  /** From now on nothing holds this owner's preemptible work, or with no owner anyone's. */
  releaseHolds(owner?: StreamOwner): void {
    this.#closing.add(owner ?? this);
    for (const timeline of this.#preemptible) {
      if (this.#handle && (!owner || timeline.owner === owner))
        addon.expedite(this.#handle, timeline.id, Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
    }
  }

  /** Brings `stats.preemptions` up to date. */
  countHolds(): void {
    if (this.#handle) this.stats.preemptions = addon.countHolds(this.#handle);
  }

  /** A captured body has been planned. If the program awaits something by the next flush, it is likely that result. */
  expectModel(): void {
    this.#hasUnsentModel = true;
  }

  /** Sends every timeline's new commands to its lane. This is where work crosses to C++. */
  flush(): void {
    if (!this.#handle) return;
    for (const timeline of this.#urgentFirst) {
      const length = timeline.endBatch();
      if (length === 0) continue;
      addon.enqueue(this.#handle, timeline.id, timeline.commands.words, length);
      timeline.group?.reviewShare();
      this.#setBusy(true);
    }
    const awaited = this.#firstAwaitedSoon();
    if (awaited) {
      const usual = awaited.group?.urgency ? URGENT_BUSY_POLL_MS : BUSY_POLL_MS;
      this.#startBusyPoll(this.#handle, this.#hasUnsentModel ? MODEL_BUSY_POLL_MS : usual);
    }
    this.#hasUnsentModel = false;
    this.requestWakeUps();
  }

  /** Tells the lanes at which positions to wake the event loop. While it is busy polling, it needs no waking. */
  requestWakeUps(): void {
    if (!this.#handle || this.#busyPollUntil > 0) return;
    const wantsAllProgress = this.#conditions.size > 0;
    for (const timeline of this.timelines) {
      const position = wantsAllProgress ? timeline.completed + 1 : timeline.firstAwaited;
      if (timeline.backlog === 0 || position === timeline.wakeAt) continue;
      timeline.wakeAt = position;
      addon.wakeAt(this.#handle, timeline.id, position);
    }
  }

  #firstAwaitedSoon(): StreamTimeline | undefined {
    return this.#urgentFirst.find((timeline) => timeline.isAwaitedSoon);
  }

  /** Polls on each turn of the event loop for a moment. Timers and I/O go on meanwhile. */
  #startBusyPoll(handle: Handle<'lanes'>, milliseconds: number): void {
    const isPolling = this.#busyPollUntil > 0;
    this.#busyPollUntil = Math.max(this.#busyPollUntil, performance.now() + milliseconds);
    if (isPolling) return;
    addon.mute(handle, true);
    setImmediate(this.#busyPoll);
  }

  /** Goes on for one turn after the last awaited operation, since the program often awaits the next one at once. */
  readonly #busyPoll = (): void => {
    if (this.#firstAwaitedSoon() && performance.now() < this.#busyPollUntil) {
      setImmediate(this.#busyPoll);
    } else {
      this.#busyPollUntil = 0;
      if (this.#handle) addon.mute(this.#handle, false);
    }
    this.poll();
  };

  /** Reads the lanes' progress, and calls the listeners that it satisfies. No user code runs inside this. */
  poll(): void {
    if (!this.#handle || !this.#isBusy) return;
    while (!addon.readProgress(this.#handle, this.#progress)) {
      const failure = this.#onError(addon.takeError(this.#handle));
      for (const timeline of this.timelines) timeline.failUnfinished(failure);
    }

    const due: Listener[] = [];
    const progress = this.#progress;
    for (const timeline of this.#urgentFirst) {
      timeline.updateProgress(
        progress[2 * timeline.id] as number,
        progress[2 * timeline.id + 1] as number,
        due,
      );
    }
    this.#setBusy(this.timelines.some((timeline) => timeline.backlog > 0));
    for (const { callback } of due) callback();
    this.checkConditions();
    this.requestWakeUps();
  }

  /** Resolves once `condition` is true. It is tested after each poll, and whenever `checkConditions` is called. */
  until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      if (condition()) return resolve();
      this.#conditions.set(resolve, condition);
      this.requestWakeUps();
    });
  }

  /** Call this after progress that no lane reports, such as the end of a client task. */
  checkConditions(): void {
    if (this.#conditions.size === 0) return;
    for (const [resolve, condition] of this.#conditions) {
      if (!condition()) continue;
      this.#conditions.delete(resolve);
      resolve();
    }
  }

  handBack(timeline: StreamTimeline): void {
    if (this.#handle) addon.handBack(this.#handle, timeline.id);
  }

  takeReply(timeline: StreamTimeline): string {
    return addon.takeReply(this.#handle as Handle<'lanes'>, timeline.id);
  }

  takeIntervals(timeline: StreamTimeline): Float64Array {
    return addon.takeIntervals(this.#handle as Handle<'lanes'>, timeline.id);
  }

  /** The last unfinished operation of each timeline. */
  tails(): SyncPointSet {
    const points = new SyncPointSet();
    for (const { tail } of this.timelines) points.add(tail);
    return points;
  }

  /** Gives up on the work in flight: the lanes skip what they still can, and the rest no longer keeps the process alive. */
  abandon(failure: Failure): void {
    if (this.#handle) addon.skipUnissued(this.#handle);
    if (this.#isBusy) addon.keepAlive(false);
    this.isAbandoned = true;
    for (const timeline of this.timelines) timeline.abandon(failure);
    this.checkConditions();
  }

  close(): void {
    this.countHolds();
    if (this.#handle) addon.closeLanes(this.#handle);
    this.#handle = undefined;
  }

  /** Work in flight keeps the process alive, and an idle scheduler does not. */
  #setBusy(isBusy: boolean): void {
    if (isBusy !== this.#isBusy && !this.isAbandoned) addon.keepAlive(isBusy);
    this.#isBusy = isBusy;
  }
}
