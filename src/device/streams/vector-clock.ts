import type { ContextPlace } from '../../../places/context-place.js';

/** The `PlaceRuntime` that a stream is leased to. A stream with another owner is *remote*. */
export interface StreamOwner {
  readonly id: number;
  readonly place: ContextPlace;
  readonly places: readonly ContextPlace[];
}

/** What a clock reads of a `StreamTimeline`. */
interface Stream {
  readonly id: number;
  readonly owner: StreamOwner | undefined;
  readonly completed: number;
}

/** What a clock reads of a `SyncPoint`. */
interface Point {
  readonly timeline: Stream;
  readonly position: number;
  readonly clock: VectorClock;
}

/** The other places whose unfinished work an operation waits for, directly or not. */
export type RemoteWaits = readonly StreamOwner[];

/** The only empty list of remote waits, so that `===` tests for it. */
export const NO_REMOTE_WAITS: RemoteWaits = [];

const NO_STREAMS: readonly Stream[] = [];

/**
 * For each stream, the latest position that is known to complete before an operation starts. A clock does not change
 * once a sync point uses it, so all the operations between two waits of a stream share one.
 */
export class VectorClock {
  /** Indexed by the timeline's id. */
  readonly positions: number[];
  /** The remote streams whose awaited position was unfinished when last checked. */
  remoteStreams: readonly Stream[];

  constructor(before?: VectorClock) {
    this.positions = before ? before.positions.slice() : [];
    this.remoteStreams = before ? before.remoteStreams : NO_STREAMS;
  }

  /** Whether a wait for this point is implied already. */
  covers({ timeline, position }: Point): boolean {
    return timeline.id < this.positions.length && (this.positions[timeline.id] as number) >= position;
  }

  get remoteWaits(): RemoteWaits {
    return this.remoteStreams === NO_STREAMS ? NO_REMOTE_WAITS : this.#findRemoteWaits();
  }

  #findRemoteWaits(): RemoteWaits {
    const awaited = this.remoteStreams.filter((stream) => this.#awaits(stream));
    if (awaited.length === 0) this.remoteStreams = NO_STREAMS;
    return awaited.length === 0 ? NO_REMOTE_WAITS : awaited.map(({ owner }) => owner as StreamOwner);
  }

  /** Records that `waiter` waits for `point`, and so for all that precedes it. `streams` are all of the scheduler's. */
  merge(point: Point, waiter: Stream, streams: readonly Stream[]): void {
    const { positions } = this;
    const theirs = point.clock.positions;
    while (positions.length < streams.length) positions.push(0);
    for (let id = 0; id < theirs.length; id++) {
      const position = theirs[id] as number;
      if (position > (positions[id] as number)) positions[id] = position;
    }
    positions[point.timeline.id] = point.position;

    const isLocal = point.timeline.owner === waiter.owner && point.clock.remoteStreams === NO_STREAMS;
    if (!isLocal || this.remoteStreams !== NO_STREAMS) this.#findRemoteStreams(waiter, streams);
  }

  #findRemoteStreams({ owner }: Stream, streams: readonly Stream[]): void {
    const remote = streams.filter((stream) => stream.owner !== owner && this.#awaits(stream));
    this.remoteStreams = remote.length > 0 ? remote : NO_STREAMS;
  }

  #awaits({ id, completed }: Stream): boolean {
    return (this.positions[id] as number) > completed;
  }
}
