// Not the global, which a user's tests may fake: the alarm stays muted until it calls back.
import { setImmediate } from 'node:timers';
import { addon, type Handle, type StreamInfo } from '../../../native/binding.js';
import type { ExecPlaceError } from '../../../native/errors.js';
import type { Tracer } from '../../core/tracer.js';
import type { Failure } from '../../support/failure.js';
import type { Stats } from '../../support/stats.js';
import type { Station } from './place-runtime.js';
import type { TrackGroup } from './stream-group.js';
import { MarkSet } from './sync-point-set.js';
import { type Listener, Track } from './timeline.js';

/** Waking a sleeping event loop takes longer than a small kernel does, so a short wait is worth staying awake. */
const WATCH_MS = 0.1;

/** Urgent work tends to come after a pause, and then it takes that long just to wake the lane. */
const URGENT_WATCH_MS = 0.5;

interface Observer {
  /** Whether it wants to hear of all progress, and not just of awaited operations. */
  isEager(): boolean;
  progressed(): void;
  /** A driver call failed on a lane. All the work in flight shares the failure that this returns. */
  failed(error: ExecPlaceError): Failure;
}

/** One scheduler's link to its native lanes: commands go out, progress comes back. */
export class Engine {
  readonly tracks: Track[] = [];
  readonly stats: Stats;
  stamp = 0;
  /** Set while a trace runs. */
  tracer: Tracer | undefined = undefined;

  readonly #observer: Observer;
  readonly #lanes = new Map<Station, number>();
  /** The order in which tracks send their commands, and tell of their progress. */
  #urgentFirst: readonly Track[] = [];
  #laneCount = 0;
  #handle: Handle<'lanes'> | undefined;
  #progress = new Float64Array(0);
  #isBusy = false;
  #watchUntil = 0;

  constructor(stats: Stats, observer: Observer) {
    this.stats = stats;
    this.#observer = observer;
  }

  /** A track of the group for this stream, on its station's lane. */
  bind(group: TrackGroup, stream: StreamInfo): Track {
    const { station } = group;
    this.#handle ??= addon.openLanes(() => this.poll());
    let lane = this.#lanes.get(station);
    if (lane === undefined) {
      lane = this.#laneCount++;
      addon.openLane(this.#handle, lane, station.place.info.handle);
      this.#lanes.set(station, lane);
    }

    const track = this.tracks.find((each) => !each.station) ?? new Track(this, this.tracks.length);
    track.nativeId = addon.bindTimeline(this.#handle, track.id, lane, stream.handle);
    track.station = station;
    track.group = group;
    track.stream = stream.address;
    this.tracks[track.id] = track;
    this.#urgentFirst = this.tracks.toSorted((a, b) => (b.group?.urgency ?? 0) - (a.group?.urgency ?? 0));
    this.#progress = new Float64Array(2 * this.tracks.length);
    return track;
  }

  /** Ends the lane of a station that has no work left, and frees its tracks for others. */
  async unbind(station: Station): Promise<void> {
    const lane = this.#lanes.get(station);
    if (!this.#handle || lane === undefined) return;
    this.#lanes.delete(station);
    await addon.closeLane(this.#handle, lane);
    for (const track of this.tracks) {
      if (track.station === station) track.station = undefined;
    }
  }

  /** Lets a sleeping lane wake up while its next work is being planned. */
  rouse(station: Station): void {
    const lane = this.#lanes.get(station);
    if (this.#handle && lane !== undefined) addon.wakeLane(this.#handle, lane);
  }

  /** Sends every track's new commands to its lane. */
  flush(): void {
    if (!this.#handle) return;
    for (const track of this.#urgentFirst) {
      const length = track.seal();
      if (length === 0) continue;
      addon.enqueue(this.#handle, track.id, track.commands.words, length);
      track.group?.reviewShare();
      this.#setBusy(true);
    }
    const awaited = this.#firstAwaitedSoon();
    if (awaited) this.#watchClosely(this.#handle, awaited.group?.urgency ? URGENT_WATCH_MS : WATCH_MS);
    this.setAlarms();
  }

  /** Tells the lanes which progress is worth waking the event loop for, unless it is watching anyway. */
  setAlarms(): void {
    if (!this.#handle || this.#watchUntil > 0) return;
    const isEager = this.#observer.isEager();
    for (const track of this.tracks) {
      const position = isEager ? track.completed + 1 : track.firstAwaited;
      if (track.backlog === 0 || position === track.wakeAt) continue;
      track.wakeAt = position;
      addon.wakeAt(this.#handle, track.id, position);
    }
  }

  #firstAwaitedSoon(): Track | undefined {
    return this.#urgentFirst.find((track) => track.isAwaitedSoon);
  }

  /** Polls on each turn of the event loop for a moment. Timers and I/O go on meanwhile. */
  #watchClosely(handle: Handle<'lanes'>, milliseconds: number): void {
    const isWatching = this.#watchUntil > 0;
    this.#watchUntil = Math.max(this.#watchUntil, performance.now() + milliseconds);
    if (isWatching) return;
    addon.mute(handle, true);
    setImmediate(this.#watch);
  }

  /** It stays for a turn after the last awaited operation, since the program's answer is often the next one. */
  readonly #watch = (): void => {
    if (this.#firstAwaitedSoon() && performance.now() < this.#watchUntil) {
      setImmediate(this.#watch);
    } else {
      this.#watchUntil = 0;
      if (this.#handle) addon.mute(this.#handle, false);
    }
    this.poll();
  };

  /** Hears how far the lanes have come, and tells whoever listens. No user code runs inside this. */
  poll(): void {
    if (!this.#handle || !this.#isBusy) return;
    while (!addon.readProgress(this.#handle, this.#progress)) {
      const failure = this.#observer.failed(addon.takeError(this.#handle));
      for (const track of this.tracks) track.failUnfinished(failure);
    }

    const due: Listener[] = [];
    for (const track of this.#urgentFirst) {
      track.catchUp(this.#progress[2 * track.id] as number, this.#progress[2 * track.id + 1] as number, due);
    }
    this.#setBusy(this.tracks.some((track) => track.backlog > 0));
    for (const { callback } of due) callback();
    this.#observer.progressed();
    this.setAlarms();
  }

  handBack(track: Track): void {
    if (this.#handle) addon.handBack(this.#handle, track.id);
  }

  takeReply(track: Track): string {
    return addon.takeReply(this.#handle as Handle<'lanes'>, track.id);
  }

  takeIntervals(track: Track): Float64Array {
    return addon.takeIntervals(this.#handle as Handle<'lanes'>, track.id);
  }

  /** The last unfinished operation of each track. */
  tails(): MarkSet {
    const marks = new MarkSet();
    for (const track of this.tracks) marks.add(track.tail);
    return marks;
  }

  close(): void {
    if (this.#handle) addon.closeLanes(this.#handle);
    this.#handle = undefined;
  }

  /** Work in flight keeps the process alive, and an idle scheduler does not. */
  #setBusy(isBusy: boolean): void {
    if (isBusy !== this.#isBusy) addon.keepAlive(isBusy);
    this.#isBusy = isBusy;
  }
}
