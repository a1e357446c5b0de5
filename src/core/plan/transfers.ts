import { addon } from '../../../native/binding.js';
import { ContextPlace } from '../../../places/context-place.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { Stations } from '../../device/streams/place-runtimes.js';
import type { TrackGroup } from '../../device/streams/stream-group.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Track } from '../../device/streams/timeline.js';
import type { Stats } from '../../support/stats.js';
import { readinessOf } from '../data/coherence.js';
import type { Copy, DataState } from '../data/logical-data.js';
import { Postponement } from '../plan-result.js';
import type { Move } from '../tracer.js';
import { chooseTrack } from './stream-choice.js';

/** Up to this size, a copy takes less time than a hop between streams saves. */
const SMALL_BYTES = 64 * 1024;

/** On whose behalf data is moved. */
export interface Requester {
  /** Undefined at the host. */
  readonly site: Site | undefined;
  /** Undefined stands for that of the task that wrote the data. */
  readonly priority: number | undefined;
}

/** For the data's own sake, as in a `get`. */
export const forData: Requester = { site: undefined, priority: undefined };

/** Pins a host block before the next operation on the track. */
export function pinFor(track: Track, block: Block, device: number): void {
  if (block.place.kind === 'host') track.commands.pin(block.slab.info.id, device);
}

/** Brings the contents of logical data into a block, and picks the stream for that. */
export class Transfers {
  readonly #stations: Stations;
  readonly #floor: MarkSet;
  readonly #stats: Stats;

  constructor(stations: Stations, floor: MarkSet, stats: Stats) {
    this.#floor = floor;
    this.#stations = stations;
    this.#stats = stats;
  }

  /**
   * Plans the move of `bytes` from `offset` on to the start of `target`. Returns no mark if that is done
   * already. `isExclusive` says that the requester goes on to write the data.
   */
  bringIn(
    data: DataState,
    offset: number,
    bytes: number,
    target: Block,
    requester: Requester,
    isExclusive: boolean,
  ): Mark | undefined {
    if (data.fill && target.place.kind !== 'device') {
      addon.fillHost(target.address, bytes, ...data.fill);
      return undefined;
    }

    const hostCopy = data.copies[DataPlace.host().index];
    const source = (hostCopy?.isValid ? hostCopy : data.origin) as Copy;
    const needs = new MarkSet();
    needs.addAll(target.fence);
    if (data.home) needs.addAll(this.#floor);
    if (!data.fill) needs.add(readinessOf(data, source));
    const usual = this.#groupFor(data, bytes, target, requester, isExclusive);
    const isPageable =
      data.home?.isPageable && [target.slab, source.block.slab].includes(data.home.block.slab);
    const group = isPageable ? this.#groupForPageable(usual, needs) : usual;
    const track = chooseTrack(group, needs);
    track.waitFor(needs);

    const move = data.fill ? 'fill' : moveBetween(source.block, target);
    if (data.fill) {
      track.commands.fill(target.address, bytes, data.fill);
    } else {
      pinFor(track, source.block, group.station.place.device);
      pinFor(track, target, group.station.place.device);
      const route = (move === 'upload' || move === 'download') && !isPageable ? move : undefined;
      track.commands.copy(target.address, source.block.address + offset, bytes, route);
      this.#stats.copies++;
      this.#stats.bytesCopied += bytes;
    }
    const mark = track.advance();
    if (!data.fill) group.station.copyingBytes.add(mark, bytes);
    group.station.engine.tracer?.moved(move, data, bytes, track);
    data.readers.add(mark);
    return mark;
  }

  #groupFor(
    data: DataState,
    bytes: number,
    target: Block,
    requester: Requester,
    isExclusive: boolean,
  ): TrackGroup {
    const { site } = requester;
    const { device } = target.place;
    // Only a recorded graph has data on another device than its own.
    if (site && device !== undefined && target.place !== site.dataPlace)
      return this.#stations.at(ContextPlace.ofDevice(device)).site(site.urgency).upload;
    if (site && target.place.kind !== 'host') {
      // On a compute stream, other readers would wait for that stream's backlog. A writer has no such readers.
      return isExclusive && (data.fill || bytes <= SMALL_BYTES) ? site.compute : site.upload;
    }
    const near = site ?? this.siteNear(data, requester.priority);
    return target.place.kind === 'host' ? near.download : near.upload;
  }

  /** The driver blocks in such a copy, and until its stream gets there. So it goes when it is ready, on its own lane. */
  #groupForPageable({ station, urgency }: TrackGroup, needs: MarkSet): TrackGroup {
    if (needs.size > 0) throw new Postponement(needs.completion());
    return this.#stations.aside(ContextPlace.ofDevice(station.place.device), 'pageable').site(urgency).upload;
  }

  /** For the host's needs: the place that wrote the data, so that its results queue behind no other place's. */
  siteNear({ writtenAt }: DataState, priority: number | undefined): Site {
    const place = writtenAt?.station.place;
    const station = this.#stations.at(place?.isOpen ? place : nearestDevice(place));
    return station.site(priority ?? writtenAt?.urgency ?? 0);
  }
}

function moveBetween(source: Block, target: Block): Move {
  if (source.place.kind === 'host') return 'upload';
  return target.place.kind === 'host' ? 'download' : 'copy';
}

function nearestDevice(closed: ContextPlace | undefined): ContextPlace {
  if (closed) return ContextPlace.ofDevice(closed.device);
  return ContextPlace.openDevices()[0] ?? ContextPlace.ofDevice(0);
}
