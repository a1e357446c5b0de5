import type { ContextPlace } from '../../../places/context-place.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { StreamRole } from '../../../places/queue-share.js';
import type { LaneClient } from './lane-client.js';
import { Outstanding } from './outstanding.js';
import { LOWEST_RANK, type Precedence } from './precedence.js';
import type { QueueCounters } from './queue-counters.js';
import { type GroupOwner, StreamGroup } from './stream-group.js';

/** What data remembers of the tenant that wrote it. It lets go of the place when that closes, since the data may live on. */
export interface TenantRef extends Precedence {
  place: ContextPlace | undefined;
  readonly device: number;
}

/** One scheduler's work at one place and of one precedence. It has a group of streams for each role. */
export interface Tenant extends Precedence, Readonly<Record<StreamRole, StreamGroup>> {
  readonly placeRuntime: PlaceRuntime;
  readonly place: ContextPlace;
  readonly dataPlace: DataPlace;
  readonly ref: TenantRef;
}

/** Something that lives at a place, such as a graph or a Python thread. It is closed before that place or its kernels are. */
export interface OwnedResource {
  readonly kernels?: ReadonlySet<object>;
  close(): Promise<void>;
}

/**
 * What one scheduler has at one GPU place: a lane, its tenants and its queue's counters. Graphs that span several
 * places get a runtime of their own, so that no single place's work queues behind them.
 */
export class PlaceRuntime implements GroupOwner, QueueCounters {
  static #count = 0;

  readonly id = ++PlaceRuntime.#count;
  readonly lanes: LaneClient;
  /** The place whose streams it uses: the first of `places`. */
  readonly place: ContextPlace;
  readonly places: readonly ContextPlace[];
  /** How many hardware queues each of its groups may use, however many others claim them. */
  readonly leastShare: number;
  readonly resources = new Set<OwnedResource>();
  readonly copyingBytes = new Outstanding();
  unfinished = 0;
  cancelled = 0;
  credits = 0;
  /** Indexed by precedence. */
  readonly #tenants: Tenant[] = [];

  constructor(lanes: LaneClient, places: readonly ContextPlace[], leastShare: number) {
    this.lanes = lanes;
    this.place = places[0] as ContextPlace;
    this.places = places;
    this.leastShare = leastShare;
  }

  tenant(priority: number, isPreemptible = false): Tenant {
    const urgency = this.place.streams.urgencyOf(priority);
    return this.#tenantOf(urgency, isPreemptible && priority < 0 ? LOWEST_RANK : urgency, isPreemptible);
  }

  /** The tenant for streams that only order other work, and so neither hold nor are held. */
  bystander(): Tenant {
    return this.#tenantOf(0, LOWEST_RANK, false);
  }

  #tenantOf(urgency: number, rank: number, isPreemptible: boolean): Tenant {
    const index = 2 * (rank + 1) + Number(isPreemptible);
    this.#tenants[index] ??= this.#newTenant({ urgency, rank, isPreemptible });
    return this.#tenants[index];
  }

  #newTenant(precedence: Precedence): Tenant {
    const { place, lanes } = this;
    lanes.hasPreemptible ||= precedence.isPreemptible;
    return {
      ...precedence,
      placeRuntime: this,
      place,
      dataPlace: place.dataPlace,
      ref: { ...precedence, place, device: place.device },
      compute: new StreamGroup(this, 'compute', precedence),
      upload: new StreamGroup(this, 'upload', precedence),
      download: new StreamGroup(this, 'download', precedence),
    };
  }

  wake(): void {
    this.lanes.wake(this);
  }

  /** The unfinished tasks and copies on its streams. */
  get inFlight(): number {
    let count = 0;
    for (const timeline of this.lanes.timelines) {
      if (timeline.backlog > 0 && timeline.owner === this) count += timeline.unfinishedTasks;
    }
    return count;
  }

  /** Those in flight, and the jobs that have yet to get there. */
  get queueLength(): number {
    return this.unfinished + this.inFlight;
  }

  /** Waits for its work, closes its resources and ends its lane. */
  async drain(): Promise<void> {
    this.lanes.releaseHolds(this);
    await this.lanes.until(() => this.queueLength === 0);
    await Promise.all([...this.resources].map((resource) => resource.close()));
    await this.lanes.unbind(this);
  }

  /** Gives up its streams and its shares of the hardware queues, after `drain`. */
  releaseStreams(): void {
    this.place.streams.endLeases(this);
    for (const { compute, upload, download, ref } of this.#tenants.flat()) {
      ref.place = undefined;
      for (const group of [compute, upload, download]) group.close();
    }
  }
}
