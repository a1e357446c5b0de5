import { CommandWriter } from '../../../native/commands.js';
import type { StreamRole } from '../../../places/queue-share.js';
import type { Failure } from '../../support/failure.js';
import { partitionPoint } from '../../support/search.js';
import type { Stats } from '../../support/stats.js';
import { Outstanding } from './outstanding.js';
import type { Precedence } from './precedence.js';
import { TaskLog } from './task-log.js';
import { type Timer, Timers } from './timers.js';
import { type StreamOwner, VectorClock } from './vector-clock.js';
import { type Watcher, Watchers } from './watchers.js';

/** In a batch of up to this many operations, each gets an event, so that no later wait covers more than it must. */
const SHORT_BATCH = 8;

/** With a backlog this short, an awaited operation will end soon enough for the event loop to poll for it. */
const SHORT_BACKLOG = 8;

/** What a timeline knows of its `StreamGroup`. */
export interface StreamSet extends Precedence {
  readonly owner: StreamOwner;
  readonly role: StreamRole;
  reviewShare(): void;
}

export interface OperationObserver {
  /** The operation is the timeline's latest, and can still be timed. */
  onOperation(timeline: StreamTimeline, startsBatch: boolean): void;
}

/** What a timeline uses of its `LaneClient`. */
export interface TimelineClient {
  /** How many operations have been planned on all timelines. */
  stamp: number;
  readonly timelines: readonly StreamTimeline[];
  readonly stats: Stats;
  readonly observer: OperationObserver | undefined;
  requestWakeUps(): void;
  expedite(point: SyncPoint, rank: number): boolean;
  handBack(timeline: StreamTimeline): void;
  takeReply(timeline: StreamTimeline): string;
  takeIntervals(timeline: StreamTimeline): Float64Array;
}

export interface Listener {
  readonly position: number;
  readonly callback: () => void;
  /** Whether it is also called if the timeline is abandoned, when the operation may still be running. */
  readonly mayBeEarly?: boolean;
}

/** The end of one operation on the GPU: a timeline and a position. Many have no `CUevent` of their own. */
export class SyncPoint {
  readonly timeline: StreamTimeline;
  readonly position: number;
  /** Orders the sync points of all timelines by when they were planned. */
  readonly stamp: number;
  /** What precedes the operation on other timelines. */
  readonly clock: VectorClock;

  constructor(timeline: StreamTimeline, position: number, stamp: number, clock: VectorClock) {
    this.timeline = timeline;
    this.position = position;
    this.stamp = stamp;
    this.clock = clock;
  }

  /** As of the latest poll of the lanes. */
  get isComplete(): boolean {
    return this.position <= this.timeline.completed;
  }

  /** Whether the program is to wait for it no longer. Unlike `isComplete`, this does not make its memory safe to reuse. */
  get isSettled(): boolean {
    return this.isComplete || this.timeline.isAbandoned;
  }

  /** Whether this point is known to complete no earlier than the other. */
  follows(other: SyncPoint): boolean {
    return other.timeline === this.timeline ? other.position <= this.position : this.clock.covers(other);
  }

  completion(): Promise<void> {
    return new Promise((resolve) => this.timeline.whenComplete(this, resolve));
  }

  settlement(): Promise<void> {
    return new Promise((resolve) => this.timeline.whenSettled(this, resolve));
  }

  /** Set if a driver error, or the deadline of the scheduler's close, came while the operation was in flight. */
  get failure(): Failure | undefined {
    return this.timeline.failureAt(this.position);
  }
}

/**
 * One scheduler's numbered operations on one stream. To plan an operation, call `waitFor`, write its command to
 * `commands`, and call `advance`. The commands between two flushes of the `LaneClient` are one *batch*.
 *
 * When its place closes, a timeline is reused for another stream and its numbers go on. So old sync points stay
 * complete, and vector clocks stay short.
 */
export class StreamTimeline {
  readonly id: number;
  readonly commands = new CommandWriter();
  readonly log = new TaskLog();
  /** Undefined while the timeline has no stream. */
  owner: StreamOwner | undefined = undefined;
  group: StreamSet | undefined = undefined;
  /** How many streams its group had before this one. */
  indexInGroup = 0;
  stream = 0n;
  /** The number by which wait commands name this timeline. */
  nativeId = 0;

  /** The clock of the next operation. */
  clock = new VectorClock();
  /** The end of the latest operation. */
  tail: SyncPoint | undefined = undefined;
  planned = 0;
  completed = 0;
  /** The position at which the lane has been asked to wake the event loop. */
  wakeAt = 0;
  /** Whether the scheduler's close has timed out. */
  isAbandoned = false;

  readonly #client: TimelineClient;
  /** Where each unsent operation starts in `commands`. An event can still be requested after any of these. */
  readonly #offsets: number[] = [];
  #sent = 0;
  /** A graph is one operation but many tasks. This counts the tasks beyond the first. */
  readonly #extraGraphTasks = new Outstanding();
  /** These wait for an operation to complete, in the order of their positions. */
  #completionListeners: Listener[] = [];
  /** These wait for the lane to hand the stream over, or for a native body's reply. */
  readonly #handOverListeners: Listener[] = [];
  readonly #watchers = new Watchers();
  readonly #timers = new Timers();
  #nextTimer: Timer | undefined;
  readonly #failures: { after: number; through: number; failure: Failure }[] = [];

  constructor(client: TimelineClient, id: number) {
    this.#client = client;
    this.id = id;
  }

  get backlog(): number {
    return this.planned - this.completed;
  }

  get unfinishedTasks(): number {
    return this.backlog + this.#extraGraphTasks.total;
  }

  /** Whether a body waits for the stream, or something awaits one of the last few operations. */
  get isAwaitedSoon(): boolean {
    return (
      this.#handOverListeners.length > 0 ||
      (this.#completionListeners.length > 0 && this.backlog <= SHORT_BACKLOG)
    );
  }

  /** The first position that anything waits for. The last one always counts, since it lets the process exit. */
  get firstAwaited(): number {
    return this.#completionListeners[0]?.position ?? this.planned;
  }

  /** Orders the next operation after these points, and empties the set. The newest goes first: it may imply the others. */
  waitFor(points: { readonly size: number; takeNewest(): SyncPoint }): void {
    const before = this.clock;
    while (points.size > 0) {
      const point = points.takeNewest();
      if (point.timeline !== this && !this.clock.covers(point)) this.#wait(point, before);
    }
  }

  /** `shared` is the clock that earlier sync points use, and that must therefore be copied before a change. */
  #wait(point: SyncPoint, shared: VectorClock): void {
    const rank = this.group?.rank ?? 0;
    const outranks = rank > (point.timeline.group?.rank ?? 0);
    const mayBeHeld = this.#client.expedite(point, rank);
    // This stream holds no preemptible work from when the lane sees it reach the wait until it sees the wait end. And
    // whoever needs its earlier operations must not get an event that lies behind held work.
    if (outranks || mayBeHeld) this.#requestEvent(this.planned, true);
    point.timeline.#requestEvent(point.position, outranks);
    this.commands.wait(point.timeline.nativeId, point.position);
    if (this.clock === shared) this.clock = new VectorClock(shared);
    this.clock.merge(point, this, this.#client.timelines);
    this.#client.stats.streamWaits++;
  }

  /** Has the lane issue nothing more until the point is complete. It must be the end of a graph on the same lane. */
  waitOnLane(point: SyncPoint): void {
    this.commands.wait(point.timeline.nativeId, point.position, 'lane');
    if (point.timeline === this || this.clock.covers(point)) return;
    this.clock = new VectorClock(this.clock);
    this.clock.merge(point, this, this.#client.timelines);
  }

  /** Numbers the operation that was just written to `commands`. */
  advance(): SyncPoint {
    this.#offsets[this.planned - this.#sent] = this.commands.latest;
    this.tail = new SyncPoint(this, ++this.planned, ++this.#client.stamp, this.clock);
    if (this.#nextTimer !== undefined) this.timeLatest(this.#nextTimer);
    this.#nextTimer = undefined;
    this.#client.observer?.onOperation(this, this.planned === this.#sent + 1);
    return this.tail;
  }

  /** `advance`, for a graph of that many tasks. The lane polls for each graph's end, to limit those in flight. */
  advanceOverGraph(tasks: number): SyncPoint {
    const point = this.advance();
    this.#requestEvent(point.position, true);
    this.#extraGraphTasks.add(point, Math.max(tasks - 1, 0));
    return point;
  }

  /**
   * Has the GPU time the latest operation, from the end of its waits. The operation must not have been flushed yet. The
   * timer is called once, before any listener hears that the operation is complete, and does not wake the event loop.
   * An operation may have several timers.
   */
  timeLatest(timer: Timer): void {
    this.commands.timeLatest();
    this.#timers.add(this.planned, timer);
  }

  /** `timeLatest`, for the operation that is about to be written. */
  timeNext(timer: Timer): void {
    this.#nextTimer = timer;
  }

  /** Has the lane issue the latest operation in an NVTX range. */
  labelLatest(label: string): void {
    this.commands.labelLatest(label);
    this.#offsets[this.planned - this.#sent - 1] = this.commands.latest;
  }

  /** Plans an operation that JavaScript enqueues. The stream is the caller's from `granted` until `handBack`. */
  handOver(): { point: SyncPoint; granted: Promise<void> } {
    this.commands.handOver();
    return this.#advanceOverBody();
  }

  handBack(): void {
    this.#client.handBack(this);
  }

  /** Plans a call of a body in C or Python. If the lane skips it, the reply is empty and the point has a failure. */
  call(callee: number, request: Uint8Array | string): { point: SyncPoint; reply: Promise<string> } {
    this.commands.call(callee, request);
    const { point, granted } = this.#advanceOverBody();
    return { point, reply: granted.then(() => this.#client.takeReply(this)) };
  }

  #advanceOverBody(): { point: SyncPoint; granted: Promise<void> } {
    const point = this.advance();
    const { position } = point;
    this.#requestEvent(position, false);
    const granted = new Promise<void>((callback) => this.#handOverListeners.push({ position, callback }));
    return { point, granted };
  }

  whenComplete({ position }: SyncPoint, callback: () => void, mayBeEarly = false): void {
    if (position <= this.completed) {
      callback();
      return;
    }
    this.#requestEvent(position, true);
    const index = partitionPoint(this.#completionListeners, (listener) => listener.position <= position);
    this.#completionListeners.splice(index, 0, { position, callback, mayBeEarly });
    if (position <= this.#sent) this.#client.requestWakeUps();
  }

  /** `whenComplete`, for a wait of the program's. Those end early if the timeline is abandoned. */
  whenSettled(point: SyncPoint, callback: () => void): void {
    if (this.isAbandoned) callback();
    else this.whenComplete(point, callback, true);
  }

  /** That many of the watcher's tasks end with the operation. */
  watch({ position }: SyncPoint, watcher: Watcher, tasks: number): void {
    if (position > this.completed && !this.isAbandoned) this.#watchers.add(position, watcher, tasks);
    else watcher.onSettled(tasks, this.failureAt(position) !== undefined);
  }

  /** Fails the unfinished operations, and ends the program's waits for them. They complete when they do. */
  abandon(failure: Failure): void {
    const listeners = this.#completionListeners;
    this.failUnfinished(failure);
    this.isAbandoned = true;
    this.#watchers.settleThrough(this.planned, this);
    this.#completionListeners = listeners.filter(({ mayBeEarly }) => !mayBeEarly);
    for (const { mayBeEarly, callback } of listeners) if (mayBeEarly) callback();
  }

  /**
   * Ends the batch with an event, and returns the batch's length in words. A later wait for any of its operations uses
   * that event, since an event that was recorded later would cover the stream's whole backlog.
   */
  endBatch(): number {
    const { length } = this.commands;
    const first = this.planned - this.#sent <= SHORT_BATCH ? this.#sent + 1 : this.planned;
    for (let position = first; position <= this.planned; position++) this.#requestEvent(position, true);
    this.commands.clear();
    this.log.endBatch();
    this.#sent = this.planned;
    return length;
  }

  /** Does nothing for an operation that is sent already. `isPolled` has the lane report when the event completes. */
  #requestEvent(position: number, isPolled: boolean): void {
    if (position <= this.#sent) return;
    const offset = this.#offsets[position - this.#sent - 1] as number;
    if (this.commands.recordAfter(offset, isPolled)) this.#client.stats.eventsRecorded++;
  }

  /** Takes the lane's progress, and moves the listeners that it satisfies into `due`. */
  updateProgress(completed: number, handedOver: number, due: Listener[]): void {
    this.completed = completed;
    this.log.dropThrough(completed);
    this.#watchers.settleThrough(completed, this);
    if (this.#timers.isDue(completed)) this.#deliverTimes();
    takeThrough(this.#completionListeners, completed, due);
    takeThrough(this.#handOverListeners, handedOver, due);
  }

  #deliverTimes(): void {
    const hasFailed = (position: number) => this.failureAt(position) !== undefined;
    this.#timers.deliver(this.completed, this.#client.takeIntervals(this), hasFailed);
  }

  failUnfinished(failure: Failure): void {
    if (this.backlog > 0) this.#failures.push({ after: this.completed, through: this.planned, failure });
  }

  failureAt(position: number): Failure | undefined {
    if (this.#failures.length === 0) return undefined;
    return this.#failures.find(({ after, through }) => position > after && position <= through)?.failure;
  }
}

function takeThrough(listeners: Listener[], position: number, due: Listener[]): void {
  let count = 0;
  for (const listener of listeners) {
    if (listener.position > position) break;
    due.push(listener);
    count++;
  }
  if (count > 0) listeners.splice(0, count);
}
