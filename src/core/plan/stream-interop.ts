import { addon } from '../../../native/binding.js';
import { ContextPlace } from '../../../places/context-place.js';
import { checkDevice } from '../../../places/devices.js';
import { checkHandle } from '../../../places/validation.js';
import type { Block } from '../../device/memory/block.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { PlaceRuntimes } from '../../device/streams/place-runtimes.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { StreamTimeline, SyncPoint } from '../../device/streams/timeline.js';
import type { Stats } from '../../support/stats.js';
import { chooseStream } from './stream-choice.js';
import { pinFor } from './transfers.js';

/** Another library's `CUstream`. */
export interface ForeignStream {
  readonly handle: bigint;
  readonly device: number;
}

/** The handles 0, 1 and 2 name default streams, and `device` says whose. */
export function checkStream(stream: unknown, device: unknown): ForeignStream {
  const handle = checkHandle('A CUstream', stream);
  return { handle, device: addon.deviceOfStream(handle, checkDevice(device)) };
}

/**
 * Orders other libraries' streams against sync points, in both directions. It uses an auxiliary place runtime on each
 * device, so a slow foreign stream counts as another place, and delays only the work that depends on it.
 */
export class StreamInterop {
  readonly #placeRuntimes: PlaceRuntimes;
  readonly #stats: Stats;

  constructor(placeRuntimes: PlaceRuntimes, stats: Stats) {
    this.#placeRuntimes = placeRuntimes;
    this.#stats = stats;
  }

  tenantOn(device: number): Tenant {
    return this.#placeRuntimes.auxiliary(ContextPlace.ofDevice(device), 'interop').bystander();
  }

  /** A sync point for the work that the stream has now. It is sent with the next flush of the lanes. */
  pointAfter({ handle, device }: ForeignStream): SyncPoint {
    const timeline = this.#streamAfter(new SyncPointSet(), device);
    this.#order(handle, timeline.stream, device);
    timeline.commands.nothing();
    return timeline.advance();
  }

  /** One sync point that follows all of these. It may throw a `RetryAfter`. */
  join(points: SyncPointSet): SyncPoint | undefined {
    if (points.size < 2) return points.toArray()[0];
    const timeline = this.#streamAfter(points, points.at(0).timeline.owner?.place.device ?? 0);
    timeline.commands.nothing();
    return timeline.advance();
  }

  /**
   * Resolves once the stream has been told to wait for `needs`, which is as soon as their events are recorded. If
   * `block` is in host memory, it is pinned first. It may throw a `RetryAfter`.
   */
  makeWait({ handle, device }: ForeignStream, needs: SyncPointSet, block?: Block): Promise<void> {
    if (needs.size === 0 && block?.place.kind !== 'host') return Promise.resolve();
    const timeline = this.#streamAfter(needs, device);
    if (block) pinFor(timeline, block, device);
    const { point, granted } = timeline.handOver();
    return granted.then(() => {
      try {
        if (point.failure) throw point.failure;
        this.#order(timeline.stream, handle, device);
      } finally {
        timeline.handBack();
      }
    });
  }

  #streamAfter(needs: SyncPointSet, device: number): StreamTimeline {
    const timeline = chooseStream(this.tenantOn(device).compute, needs);
    timeline.waitFor(needs);
    return timeline;
  }

  #order(earlier: bigint, later: bigint, device: number): void {
    addon.orderStreams(earlier, later, device);
    this.#stats.eventsRecorded++;
    this.#stats.streamWaits++;
  }
}
