import type { ContextPlace } from '../../places/context-place.js';
import type { DataPlace } from '../../places/data-place.js';
import { MOST_STREAMS, type StreamRole } from '../../places/stream-pool.js';
import { Queue } from '../queue.js';
import type { Engine } from './engine.js';
import type { Mark } from './mark.js';
import type { Track } from './track.js';

/** The tracks among which one operation may choose. */
export class TrackGroup {
  readonly station: Station;
  readonly tracks: Track[] = [];
  readonly capacity: number;
  readonly #role: StreamRole;
  readonly #urgency: number;

  constructor(station: Station, role: StreamRole, urgency: number) {
    this.station = station;
    this.capacity = MOST_STREAMS[role];
    this.#role = role;
    this.#urgency = urgency;
  }

  grow(): Track {
    const { engine, place } = this.station;
    const track = engine.bind(this.station, place.streams.lease(this.#role, this.#urgency, this.station));
    track.group = this;
    this.tracks.push(track);
    return track;
  }
}

/** A station at one priority. */
export interface Site extends Readonly<Record<StreamRole, TrackGroup>> {
  readonly station: Station;
  readonly dataPlace: DataPlace;
  readonly urgency: number;
}

/** One scheduler's presence at one GPU place: a lane, and tracks on the place's streams. */
export class Station {
  readonly engine: Engine;
  readonly place: ContextPlace;
  /** Tasks submitted here that are not yet planned, or whose body has yet to run. */
  undecided = 0;
  readonly #sites: Site[] = [];
  readonly #copies = new Queue<{ mark: Mark; bytes: number }>();
  #copyingBytes = 0;

  constructor(engine: Engine, place: ContextPlace) {
    this.engine = engine;
    this.place = place;
  }

  site(priority: number): Site {
    const urgency = this.place.streams.urgencyOf(priority);
    this.#sites[urgency] ??= {
      station: this,
      dataPlace: this.place.dataPlace,
      urgency,
      compute: new TrackGroup(this, 'compute', urgency),
      upload: new TrackGroup(this, 'upload', urgency),
      download: new TrackGroup(this, 'download', urgency),
    };
    return this.#sites[urgency];
  }

  noteCopy(mark: Mark, bytes: number): void {
    this.#copyingBytes = this.copyingBytes + bytes;
    this.#copies.push({ mark, bytes });
  }

  /** From the oldest unfinished copy on. */
  get copyingBytes(): number {
    while (this.#copies.first?.mark.isComplete) this.#copyingBytes -= this.#copies.shift()?.bytes ?? 0;
    return this.#copyingBytes;
  }

  /** Unfinished tasks and copies. */
  get pending(): number {
    let count = this.undecided;
    for (const track of this.engine.tracks) {
      if (track.station === this) count += track.backlog;
    }
    return count;
  }
}
