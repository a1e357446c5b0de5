import { CommandWriter } from '../../../native/commands.js';
import type { Failure } from '../../support/failure.js';
import type { Engine } from './lane-client.js';
import { Mark } from './mark.js';
import { Outstanding } from './outstanding.js';
import type { Station } from './place-runtime.js';
import type { TrackGroup } from './stream-group.js';
import type { MarkSet } from './sync-point-set.js';
import { TaskLog } from './task-log.js';
import { type Timer, Timers } from './timers.js';
import { Clock } from './vector-clock.js';

/** A batch this short has time to spare, so each operation gets an event and no later wait covers too much. */
const SHORT_BATCH = 8;

/** With a backlog this short, an awaited operation is worth watching for. */
const FEW_OPERATIONS = 8;

export interface Listener {
  readonly position: number;
  readonly callback: () => void;
}

/**
 * One scheduler's numbered operations on one stream. When its place closes, a track is bound to another
 * stream and counts on, so that old marks stay complete and clocks stay short.
 */
export class Track {
  readonly id: number;
  readonly commands = new CommandWriter();
  readonly log = new TaskLog();
  station: Station | undefined = undefined;
  group: TrackGroup | undefined = undefined;
  /** How many of its group's tracks are older. */
  rank = 0;
  stream = 0n;
  /** What wait commands call it. */
  nativeId = 0;

  clock = new Clock();
  tail: Mark | undefined = undefined;
  planned = 0;
  completed = 0;
  /** Where the lane will wake the event loop. */
  wakeAt = 0;

  readonly #engine: Engine;
  /** Where each operation not yet sent starts in `commands`. An event can still be put after any of them. */
  readonly #offsets: number[] = [];
  #sent = 0;
  /** A graph is one operation. These are its other tasks. */
  readonly #inGraphs = new Outstanding();
  readonly #listeners: Listener[] = [];
  readonly #borrowers: Listener[] = [];
  readonly #timers = new Timers();
  readonly #failures: { after: number; through: number; failure: Failure }[] = [];

  constructor(engine: Engine, id: number) {
    this.#engine = engine;
    this.id = id;
  }

  get backlog(): number {
    return this.planned - this.completed;
  }

  get unfinishedTasks(): number {
    return this.backlog + this.#inGraphs.total;
  }

  /** Whether something awaits a body, or the last few operations. */
  get isAwaitedSoon(): boolean {
    return this.#borrowers.length > 0 || (this.#listeners.length > 0 && this.backlog <= FEW_OPERATIONS);
  }

  /** The first position that anything waits for. The last always counts, since it lets the process end. */
  get firstAwaited(): number {
    return this.#listeners[0]?.position ?? this.planned;
  }

  /** Orders the next operation after these marks. The newest goes first, since it may imply the others. */
  waitFor(marks: MarkSet): void {
    const before = this.clock;
    while (marks.size > 0) {
      const mark = marks.takeNewest();
      if (mark.track !== this && !this.clock.covers(mark)) this.#wait(mark, before);
    }
  }

  #wait(mark: Mark, shared: Clock): void {
    mark.track.#recordAt(mark.position, false);
    this.commands.wait(mark.track.nativeId, mark.position);
    if (this.clock === shared) this.clock = new Clock(shared);
    this.clock.absorb(mark, this, this.#engine.tracks);
    this.#engine.stats.streamWaits++;
  }

  /** Numbers the operation just written to `commands`. */
  advance(): Mark {
    this.#offsets[this.planned - this.#sent] = this.commands.latest;
    this.tail = new Mark(this, ++this.planned, ++this.#engine.stamp, this.clock);
    return this.tail;
  }

  /** `advance`, for a graph of that many tasks. Each is watched, since the lane limits those in flight. */
  advanceOver(tasks: number): Mark {
    const mark = this.advance();
    this.#recordAt(mark.position, true);
    this.#inGraphs.add(mark, Math.max(tasks - 1, 0));
    return mark;
  }

  /**
   * Has the GPU time the operation that was just numbered, from the end of its waits. Call it before the engine's next
   * flush, as right after an action's `plan`. The timer is called once, before anything else hears that the operation is
   * over, and does not wake the event loop. An operation may have several.
   */
  timeLatest(timer: Timer): void {
    this.commands.timeLatest();
    this.#timers.add(this.planned, timer);
  }

  /** Has the lane issue that operation in an NVTX range. */
  labelLatest(label: string): void {
    this.commands.labelLatest(label);
    this.#offsets[this.planned - this.#sent - 1] = this.commands.latest;
  }

  /** An operation that JavaScript performs. It has the stream from `turn` until it calls `handBack`. */
  lend(): { mark: Mark; turn: Promise<void> } {
    this.commands.handOver();
    return this.#advanceToBody();
  }

  /** An operation that a native callee performs. If the lane skips it, the reply is empty and the mark has failed. */
  call(callee: number, request: Uint8Array | string): { mark: Mark; reply: Promise<string> } {
    this.commands.call(callee, request);
    const { mark, turn } = this.#advanceToBody();
    return { mark, reply: turn.then(() => this.#engine.takeReply(this)) };
  }

  #advanceToBody(): { mark: Mark; turn: Promise<void> } {
    const mark = this.advance();
    this.#recordAt(mark.position, false);
    const turn = new Promise<void>((callback) => this.#borrowers.push({ position: mark.position, callback }));
    return { mark, turn };
  }

  handBack(): void {
    this.#engine.handBack(this);
  }

  whenComplete({ position }: Mark, callback: () => void): void {
    if (position <= this.completed) {
      callback();
      return;
    }
    this.#recordAt(position, true);
    const before = this.#listeners.findLastIndex((listener) => listener.position <= position);
    this.#listeners.splice(before + 1, 0, { position, callback });
    if (position <= this.#sent) this.#engine.setAlarms();
  }

  /**
   * Ends the batch with an event, and returns its length in words. Whatever comes to wait for one of its
   * operations later waits for that event: one recorded then would cover the stream's whole backlog.
   */
  seal(): number {
    const { length } = this.commands;
    const first = this.planned - this.#sent <= SHORT_BATCH ? this.#sent + 1 : this.planned;
    for (let position = first; position <= this.planned; position++) this.#recordAt(position, true);
    this.commands.clear();
    this.log.endBatch();
    this.#sent = this.planned;
    return length;
  }

  #recordAt(position: number, isWatched: boolean): void {
    if (position <= this.#sent) return;
    const offset = this.#offsets[position - this.#sent - 1] as number;
    if (this.commands.recordAfter(offset, isWatched)) this.#engine.stats.eventsRecorded++;
  }

  /** Moves the callbacks that this progress makes due into `due`. */
  catchUp(completed: number, handedOver: number, due: Listener[]): void {
    this.completed = completed;
    this.log.retire(completed);
    if (this.#timers.isDue(completed)) this.#deliverTimes();
    takeThrough(this.#listeners, completed, due);
    takeThrough(this.#borrowers, handedOver, due);
  }

  #deliverTimes(): void {
    const hasFailed = (position: number) => this.failureAt(position) !== undefined;
    this.#timers.deliver(this.completed, this.#engine.takeIntervals(this), hasFailed);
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
