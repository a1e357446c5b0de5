import { addon } from '../../../native/binding.js';
import { ContextPlace } from '../../../places/context-place.js';
import { checkDevice } from '../../../places/devices.js';
import { checkHandle } from '../../../places/validation.js';
import type { Block } from '../../device/memory/block.js';
import type { Engine } from '../../device/streams/lane-client.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { Stations } from '../../device/streams/place-runtimes.js';
import { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Track } from '../../device/streams/timeline.js';
import { chooseTrack } from './stream-choice.js';
import { pinFor } from './transfers.js';

export interface ForeignStream {
  readonly handle: bigint;
  readonly device: number;
}

/** `device` is whose default streams the handles 0, 1 and 2 name. */
export function checkStream(stream: unknown, device: unknown): ForeignStream {
  const handle = checkHandle('A CUstream', stream);
  return { handle, device: addon.deviceOfStream(handle, checkDevice(device)) };
}

/**
 * Where marks and other libraries' streams meet. It has a station of its own on each device, so a slow foreign
 * stream counts as another place, and delays only the work that depends on it.
 */
export class Border {
  readonly #engine: Engine;
  readonly #stations: Stations;

  constructor(engine: Engine, stations: Stations) {
    this.#engine = engine;
    this.#stations = stations;
  }

  siteOn(device: number): Site {
    return this.#stations.aside(ContextPlace.ofDevice(device), 'border').site(0);
  }

  /** A mark for the work that the stream has now. It goes out with the engine's next flush. */
  markAfter({ handle, device }: ForeignStream): Mark {
    const track = this.#trackAfter(new MarkSet(), device);
    this.#order(handle, track.stream, device);
    track.commands.nothing();
    return track.advance();
  }

  /** One mark for all of these. */
  join(marks: MarkSet): Mark | undefined {
    if (marks.size < 2) return marks.toArray()[0];
    const track = this.#trackAfter(marks, marks.at(0).track.station?.place.device ?? 0);
    track.commands.nothing();
    return track.advance();
  }

  /**
   * Resolves once the stream has been told to wait for `needs`, which is as soon as their events are recorded. A host
   * block is pinned for it first. It may throw a `Postponement`.
   */
  makeWait({ handle, device }: ForeignStream, needs: MarkSet, block?: Block): Promise<void> {
    if (needs.size === 0 && block?.place.kind !== 'host') return Promise.resolve();
    const track = this.#trackAfter(needs, device);
    if (block) pinFor(track, block, device);
    const { mark, turn } = track.lend();
    return turn.then(() => {
      try {
        if (mark.failure) throw mark.failure;
        this.#order(track.stream, handle, device);
      } finally {
        track.handBack();
      }
    });
  }

  #trackAfter(needs: MarkSet, device: number): Track {
    const track = chooseTrack(this.siteOn(device).compute, needs);
    track.waitFor(needs);
    return track;
  }

  #order(earlier: bigint, later: bigint, device: number): void {
    addon.orderStreams(earlier, later, device);
    this.#engine.stats.eventsRecorded++;
    this.#engine.stats.streamWaits++;
  }
}
