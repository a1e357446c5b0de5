import { addon, type Handle } from '../../../native/binding.js';
import { type StreamRole, sideBranchesFor, streamsFor } from '../../../places/queue-share.js';
import { keepTurnsShort } from '../../support/turn.js';
import type { Mark } from './mark.js';
import type { Station } from './place-runtime.js';
import type { Track } from './timeline.js';
import { NO_TIES } from './vector-clock.js';

/** Of a graph with several branches. */
interface WideLaunch {
  readonly graph: object;
  readonly mark: Mark;
  readonly sideBranches: number;
}

/** The tracks among which one operation may choose. From its first use, it has a share of the hardware queues. */
export class TrackGroup {
  readonly station: Station;
  readonly urgency: number;
  /** Those that get new work. When the share shrinks, the others run dry. */
  tracks: readonly Track[] = [];
  capacity: number;

  readonly #role: StreamRole;
  readonly #all: Track[] = [];
  #claim: Handle<'queue claim'> | undefined;
  #share = Infinity;
  #endShortTurns: (() => void) | undefined;
  /** The oldest first. */
  #wide: WideLaunch[] = [];

  constructor(station: Station, role: StreamRole, urgency: number) {
    this.station = station;
    this.urgency = urgency;
    this.capacity = streamsFor(role, this.#share);
    this.#role = role;
  }

  grow(): Track {
    const { engine, place } = this.station;
    const track = engine.bind(this, place.streams.lease(this.#role, this.urgency, this.station));
    track.rank = this.#all.push(track) - 1;
    if (this.urgency > 0) this.#endShortTurns ??= keepTurnsShort();
    this.#resize(this.#currentShare());
    return track;
  }

  /** For when a share that has shrunk leaves only tied streams. To exceed it does less harm than to wait on those. */
  untiedBeyondShare(): Track {
    return this.#all.find((track) => track.clock.ties === NO_TIES) ?? this.grow();
  }

  /** Follows the claims that others have made or given up, in any thread. */
  reviewShare(): void {
    const share = this.#currentShare();
    if (share !== this.#share) this.#resize(share);
  }

  #currentShare(): number {
    this.#claim ??= addon.claimQueues(this.station.place.info.handle, this.#role !== 'compute');
    return Math.max(addon.queueShare(this.#claim), this.station.leastShare);
  }

  #resize(share: number): void {
    this.#share = share;
    this.capacity = streamsFor(this.#role, share);
    this.tracks = this.#all.slice(0, this.capacity);
  }

  /** The most that one graph may have. */
  get mostBranches(): number {
    return 1 + sideBranchesFor(this.#share);
  }

  /**
   * Has the lane hold a graph's launch back until there is room in the share. A wait on the stream would not do, since
   * branches take their queues at the launch. It never waits for a graph that is tied to another place.
   */
  makeRoom(graph: object, branches: number, { commands }: Track): void {
    if (branches === 1) return;
    let room = this.mostBranches - branches;
    for (const { mark, sideBranches } of this.#wideBesides(graph).reverse()) {
      room -= sideBranches;
      if (room < 0 && mark.clock.ties === NO_TIES) commands.wait(mark.track.nativeId, mark.position, 'lane');
    }
  }

  launched(graph: object, branches: number, mark: Mark): void {
    if (branches > 1) this.#wide = [...this.#wideBesides(graph), { graph, mark, sideBranches: branches - 1 }];
  }

  /** The launches of one graph follow each other, so only its latest counts. */
  #wideBesides(graph: object): WideLaunch[] {
    return this.#wide.filter((launch) => launch.graph !== graph && !launch.mark.isComplete);
  }

  close(): void {
    if (this.#claim) addon.drop([this.#claim]);
    this.#claim = undefined;
    this.#endShortTurns?.();
    this.#endShortTurns = undefined;
  }
}
