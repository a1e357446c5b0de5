import type { FillPattern } from '../../../native/commands.js';
import { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { PlaceRuntimes } from '../../device/streams/place-runtimes.js';
import type { StreamGroup } from '../../device/streams/stream-group.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { StreamTimeline, SyncPoint } from '../../device/streams/timeline.js';
import type { Stats } from '../../support/stats.js';
import type { Instance } from '../data/instance.js';
import type { LogicalData } from '../data/logical-data.js';
import { RetryAfter } from '../plan-result.js';
import type { Move, Tracer } from '../tracer.js';
import { chooseStream } from './stream-choice.js';

/** A copy of up to this size takes less time than the wait between a copy stream and a compute stream. */
const SMALL_BYTES = 64 * 1024;

/** On whose behalf data is copied. That decides which streams the copy may use. */
export interface Requester {
  /** Undefined at the host. */
  readonly tenant: Tenant | undefined;
  /** Undefined stands for the priority of the task that wrote the data. */
  readonly priority: number | undefined;
}

/** The requester of a copy that no task asks for, as in a `get` or an eviction. */
export const forData: Requester = { tenant: undefined, priority: undefined };

/** The start of a block, or an address within one. */
type Location = Pick<Block, 'slab' | 'place' | 'address'>;

/** If the block is in host memory, has the lane pin it before the timeline's next operation. */
export function pinFor(timeline: StreamTimeline, block: Location, device: number): void {
  if (block.place.kind === 'host') timeline.commands.pin(block.slab.info.id, device);
}

interface TransferParts {
  readonly placeRuntimes: PlaceRuntimes;
  readonly externalWaits: SyncPointSet;
  readonly stats: Stats;
  readonly tracer: Tracer | undefined;
}

/** Plans the copies, and the fills on a device, that bring the contents of logical data into a block, and picks their streams. */
export class Transfers {
  readonly #parts: TransferParts;

  constructor(parts: TransferParts) {
    this.#parts = parts;
  }

  /**
   * Brings `bytes` of the data, from `offset` on, to the start of `target`. Returns the end of that operation.
   * `willWrite` says that the requester goes on to write the data.
   */
  copyInto(
    target: Block,
    data: LogicalData,
    offset: number,
    bytes: number,
    requester: Requester,
    willWrite: boolean,
  ): SyncPoint {
    const { externalWaits } = this.#parts;
    const { coherence } = data;
    const { fill } = coherence;
    const atHost = coherence.instanceAt(DataPlace.host());
    const source = (atHost?.isValid ? atHost : coherence.lastWritten) as Instance;
    const needs = new SyncPointSet();
    needs.addAll(target.fence);
    // The library that owns adopted memory may be writing it on a stream that `startAfter` has named.
    if (data.adoptedPlace) needs.addAll(externalWaits);
    if (!fill) needs.add(coherence.readinessOf(source));
    const usual = this.#groupFor(data, bytes, target, requester, willWrite);
    const group = !fill && isPageable(source.block, target) ? this.#groupForPageable(usual, needs) : usual;
    const point = fill
      ? this.#fill(group, needs, data, bytes, fill, target)
      : this.#copy(group, needs, data, bytes, locationIn(source.block, offset), target);
    coherence.commitRead(point);
    return point;
  }

  /** Writes new contents from a host block over the data's bytes on the tenant's device. Returns the end of that copy. */
  upload(source: Block, data: LogicalData, tenant: Tenant, needs: SyncPointSet): SyncPoint {
    const { block } = data.whole.coherence.instanceAt(tenant.dataPlace) as Instance;
    const point = this.#copy(tenant.upload, needs, data, data.bytes, source, locationIn(block, data.offset));
    source.fence.add(point);
    return point;
  }

  #fill(
    group: StreamGroup,
    needs: SyncPointSet,
    data: LogicalData,
    bytes: number,
    pattern: FillPattern,
    target: Location,
  ): SyncPoint {
    const timeline = chooseStream(group, needs);
    timeline.waitFor(needs);
    timeline.commands.fill(target.address, bytes, pattern);
    const point = timeline.advance();
    this.#parts.tracer?.moved('fill', data, bytes, timeline);
    return point;
  }

  #copy(
    group: StreamGroup,
    needs: SyncPointSet,
    data: LogicalData,
    bytes: number,
    source: Location,
    target: Location,
  ): SyncPoint {
    const { stats, tracer } = this.#parts;
    const { place, copyingBytes } = group.owner;
    const timeline = chooseStream(group, needs);
    timeline.waitFor(needs);
    pinFor(timeline, source, place.device);
    pinFor(timeline, target, place.device);
    const move = moveBetween(source, target);
    const direction = move === 'copy' || isPageable(source, target) ? undefined : move;
    timeline.commands.copy(target.address, source.address, bytes, direction);
    const point = timeline.advance();
    copyingBytes.add(point, bytes);
    stats.copies++;
    stats.bytesCopied += bytes;
    tracer?.moved(move, data, bytes, timeline);
    return point;
  }

  #groupFor(
    data: LogicalData,
    bytes: number,
    target: Block,
    requester: Requester,
    willWrite: boolean,
  ): StreamGroup {
    const { tenant } = requester;
    const { device } = target.place;
    // Only a recorded graph has data on a device other than its tenant's.
    if (tenant && device !== undefined && target.place !== tenant.dataPlace)
      return this.#parts.placeRuntimes
        .at(ContextPlace.ofDevice(device))
        .tenant(tenant.rank, tenant.isPreemptible).upload;
    if (tenant && target.place.kind !== 'host') {
      // Other readers of a copy on a compute stream would wait for that stream's backlog. A writer's copy has none.
      return willWrite && (data.coherence.fill || bytes <= SMALL_BYTES) ? tenant.compute : tenant.upload;
    }
    const near = tenant ?? this.tenantNear(data, requester.priority);
    return target.place.kind === 'host' ? near.download : near.upload;
  }

  /**
   * The driver blocks the calling thread in a copy of pageable memory, and also while the stream's earlier work runs. So
   * such a copy is planned only once its needs are complete, and on a lane of its own.
   */
  #groupForPageable({ owner, rank, isPreemptible }: StreamGroup, needs: SyncPointSet): StreamGroup {
    if (needs.size > 0) throw new RetryAfter(needs.completion());
    const device = ContextPlace.ofDevice(owner.place.device);
    return this.#parts.placeRuntimes.auxiliary(device, 'pageable').tenant(rank, isPreemptible).upload;
  }

  /** For copies that the host asks for: the place that wrote the data, so that they queue behind no other place's. */
  tenantNear({ coherence: { writtenBy } }: LogicalData, priority: number | undefined): Tenant {
    const place = writtenBy?.place;
    const runtime = this.#parts.placeRuntimes.at(place?.isOpen ? place : nearestDevice(writtenBy?.device));
    const { rank = 0, isPreemptible = false } = writtenBy ?? {};
    return runtime.tenant(priority ?? rank, isPreemptible && (priority ?? rank) <= rank);
  }
}

function locationIn({ slab, place, address }: Block, offset: number): Location {
  return { slab, place, address: address + offset };
}

function isPageable(source: Location, target: Location): boolean {
  return source.slab.isPageable || target.slab.isPageable;
}

function moveBetween(source: Location, target: Location): Exclude<Move, 'fill'> {
  if (source.place.kind === 'host') return 'upload';
  return target.place.kind === 'host' ? 'download' : 'copy';
}

function nearestDevice(writer: number | undefined): ContextPlace {
  if (writer !== undefined) return ContextPlace.ofDevice(writer);
  return ContextPlace.openDevices()[0] ?? ContextPlace.ofDevice(0);
}
