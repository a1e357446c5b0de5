import { addon, type Handle } from '../../../native/binding.js';
import {
  kernelStreamsFor,
  type StreamRole,
  sideBranchesFor,
  streamsFor,
} from '../../../places/queue-share.js';
import { keepTurnsShort } from '../../support/turn.js';
import type { LaneClient } from './lane-client.js';
import type { Outstanding } from './outstanding.js';
import type { Precedence } from './precedence.js';
import type { StreamSet, StreamTimeline, SyncPoint } from './timeline.js';
import { NO_REMOTE_WAITS, type StreamOwner } from './vector-clock.js';

/** What a group uses of its `PlaceRuntime`. */
export interface GroupOwner extends StreamOwner {
  readonly lanes: LaneClient;
  readonly leastShare: number;
  readonly copyingBytes: Outstanding;
}

/** A launch of a graph that has several branches, each of which takes a hardware queue. */
interface BranchedLaunch {
  readonly graph: object;
  readonly point: SyncPoint;
  readonly sideBranches: number;
}

/**
 * The streams of one place, priority and role, among which an operation may choose. From its first use the group has a
 * share of the device's hardware queues, which limits how many streams and graph branches it keeps busy.
 */
export class StreamGroup implements StreamSet {
  readonly owner: GroupOwner;
  readonly role: StreamRole;
  readonly urgency: number;
  readonly rank: number;
  readonly isPreemptible: boolean;
  /** The streams that get new work. When the share shrinks, the others only finish what they have. */
  timelines: readonly StreamTimeline[] = [];
  /** How many streams the share allows any operation to choose among. These are the first of `timelines`. */
  capacity = 0;
  /** The same for launches of small, long kernels. */
  widest = 0;

  readonly #all: StreamTimeline[] = [];
  #claim: Handle<'queue claim'> | undefined;
  #share = Infinity;
  #endShortTurns: (() => void) | undefined;
  /** The oldest first. */
  #branchedLaunches: BranchedLaunch[] = [];

  constructor(owner: GroupOwner, role: StreamRole, { urgency, rank, isPreemptible }: Precedence) {
    this.owner = owner;
    this.urgency = urgency;
    this.rank = rank;
    this.isPreemptible = isPreemptible;
    this.role = role;
    this.#resize(this.#share);
  }

  /** Leases one more stream from the place. */
  grow(): StreamTimeline {
    const { lanes, place } = this.owner;
    const use = this.#all.length < streamsFor(this.role, Infinity) ? this.role : 'kernels';
    const timeline = lanes.bind(this, place.streams.lease(use, this.urgency, this.owner));
    timeline.indexInGroup = this.#all.push(timeline) - 1;
    if (this.urgency > 0) this.#endShortTurns ??= keepTurnsShort();
    this.#resize(this.#currentShare());
    return timeline;
  }

  /**
   * A stream that waits for no other place, even if that exceeds the share. After a share has shrunk, all the streams
   * within it may have remote waits, and queueing behind those would do more harm.
   */
  streamBeyondShare(): StreamTimeline {
    return this.#all.find(({ clock }) => clock.remoteWaits === NO_REMOTE_WAITS) ?? this.grow();
  }

  /** Reads the share again. It changes as other groups, in any thread, claim queues or give them up. */
  reviewShare(): void {
    const share = this.#currentShare();
    if (share !== this.#share) this.#resize(share);
  }

  #currentShare(): number {
    this.#claim ??= addon.claimQueues(this.owner.place.info.handle, this.role !== 'compute');
    return Math.max(addon.queueShare(this.#claim), this.owner.leastShare);
  }

  #resize(share: number): void {
    this.#share = share;
    this.capacity = streamsFor(this.role, share);
    this.widest = Math.max(this.capacity, this.#kernelStreams);
    this.timelines = this.#all.slice(0, this.widest);
  }

  get #kernelStreams(): number {
    // Each preemptible stream has slices of its own in flight, which urgent work would have to wait for.
    if (this.role !== 'compute' || this.isPreemptible) return 0;
    // Even a group that is alone leaves queues free, since another may arrive while all its streams are busy.
    return kernelStreamsFor(Math.min(this.#share, addon.describeDriver().queues));
  }

  /** Whether no other group in the process has a share of its queues. */
  get isAlone(): boolean {
    return this.#currentShare() === Infinity;
  }

  /** The most branches that one graph may have within the share. */
  get mostBranches(): number {
    return 1 + sideBranchesFor(this.#share, this.timelines.length);
  }

  /**
   * Has the lane delay a graph's launch until enough earlier graphs are over for its branches to fit the share. A wait
   * on the stream would not do, since branches take their queues at the launch. Graphs with remote waits are not
   * waited for, or another place's delay would spread to this one.
   */
  waitForQueues(graph: object, branches: number, timeline: StreamTimeline): void {
    if (branches === 1) return;
    let room = this.mostBranches - branches;
    for (const { point, sideBranches } of this.#branchedLaunchesBesides(graph).reverse()) {
      room -= sideBranches;
      if (room < 0 && point.clock.remoteWaits === NO_REMOTE_WAITS) timeline.waitOnLane(point);
    }
  }

  noteGraphLaunch(graph: object, branches: number, point: SyncPoint): void {
    if (branches === 1) return;
    this.#branchedLaunches = [
      ...this.#branchedLaunchesBesides(graph),
      { graph, point, sideBranches: branches - 1 },
    ];
  }

  /** The launches of one graph run one after another on the same queues, so only its latest counts. */
  #branchedLaunchesBesides(graph: object): BranchedLaunch[] {
    return this.#branchedLaunches.filter((launch) => launch.graph !== graph && !launch.point.isComplete);
  }

  /** Gives up its share if it has no work. Its next batch claims one again. */
  releaseShareIfIdle(): void {
    if (this.#all.every(({ backlog }) => backlog === 0)) this.#releaseShare();
  }

  #releaseShare(): void {
    if (this.#claim) addon.drop([this.#claim]);
    this.#claim = undefined;
  }

  close(): void {
    this.#releaseShare();
    this.#endShortTurns?.();
    this.#endShortTurns = undefined;
  }
}
