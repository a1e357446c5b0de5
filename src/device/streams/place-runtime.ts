import type { ContextPlace } from '../../../places/context-place.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { StreamRole } from '../../../places/queue-share.js';
import type { Engine } from './lane-client.js';
import { Outstanding } from './outstanding.js';
import { TrackGroup } from './stream-group.js';

/** A station at one priority. */
export interface Site extends Readonly<Record<StreamRole, TrackGroup>> {
  readonly station: Station;
  readonly dataPlace: DataPlace;
  readonly urgency: number;
}

/** What must go before its station does, or one of its kernels. */
export interface Resident {
  readonly kernels?: ReadonlySet<object>;
  close(): Promise<void>;
}

/**
 * One scheduler's presence at one GPU place: a lane, and tracks on the place's streams. Graphs that span several
 * places have a station of their own, so that no single place's work queues behind them.
 */
export class Station {
  static #count = 0;

  readonly id = ++Station.#count;
  readonly engine: Engine;
  /** Whose streams it uses: the first of `places`. */
  readonly place: ContextPlace;
  readonly places: readonly ContextPlace[];
  /** Of the hardware queues, however many others claim them. */
  readonly leastShare: number;
  readonly residents = new Set<Resident>();
  readonly copyingBytes = new Outstanding();
  /** Tasks submitted here that are not yet planned, or whose body has yet to run. */
  undecided = 0;
  cancelled = 0;
  allowance = 0;
  readonly #sites: Site[] = [];

  constructor(engine: Engine, places: readonly ContextPlace[], leastShare: number) {
    this.engine = engine;
    this.place = places[0] as ContextPlace;
    this.places = places;
    this.leastShare = leastShare;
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

  rouse(): void {
    this.engine.rouse(this);
  }

  /** Gives up its streams and its shares of the queues. Its lane must have ended. */
  leave(): void {
    this.place.streams.endLeases(this);
    for (const { compute, upload, download } of this.#sites.flat()) {
      for (const group of [compute, upload, download]) group.close();
    }
  }

  /** Unfinished tasks and copies. */
  get pending(): number {
    let count = this.undecided;
    for (const track of this.engine.tracks) {
      if (track.station === this) count += track.unfinishedTasks;
    }
    return count;
  }
}
