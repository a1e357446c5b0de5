import { hasCode } from '../../../native/errors.js';
import type { Runtime } from '../../api/runtime.js';
import { poisonOf } from '../../core/data/coherence.js';
import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { isSubset, tiesOf } from '../../core/plan/stream-choice.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Site } from '../../device/streams/place-runtime.js';
import type { Ties } from '../../device/streams/vector-clock.js';
import { CudaGraph, nodeOfLaunch } from '../graphs/cuda-graph.js';
import { type Edges, edgesOf } from '../graphs/edges.js';
import { originOf } from '../tasks/gpu-actions.js';
import type { Payback } from './build-cost-model.js';

/** Eager tasks that last as long as one node takes to build. */
const TASKS_PER_BUILT_NODE = 3;

/** One graph's launches cannot overlap, so a small part, such as a request's, may have one for each stream. */
const MOST_SMALL_GRAPHS = 4;
const SMALL_NODES = 256;

/** Where a part first uses one piece of data, and what all its uses come to. */
interface FirstUse {
  readonly member: number;
  readonly access: number;
  reads: boolean;
  writes: boolean;
}

/** The launches of a pattern that go out as one graph. It refers to no data, so it serves any with that structure. */
export class Part {
  /** Their positions in the segment. */
  readonly positions: readonly number[];
  readonly mostGraphs: number;

  readonly #runtime: Runtime;
  readonly #payback: Payback;
  readonly #edges: Edges;
  readonly #firstUses: readonly FirstUse[];
  readonly #graphs: CudaGraph[] = [];
  /** The times that it could have used one more graph. */
  #misses: number;

  constructor(
    runtime: Runtime,
    payback: Payback,
    members: readonly Job[],
    positions: readonly number[],
    misses: number,
  ) {
    this.positions = positions;
    this.mostGraphs = members.length <= SMALL_NODES ? MOST_SMALL_GRAPHS : 1;
    this.#runtime = runtime;
    this.#payback = payback;
    this.#edges = edgesOf(members.map(({ accesses }) => accesses));
    this.#firstUses = firstUsesOf(members);
    this.#misses = misses;
  }

  /** Plans these launches as a graph. Undefined if they had better go singly, which also sorts out any trouble. */
  replay(members: readonly Job[]): Mark | undefined {
    const { ledger, planner } = this.#runtime;
    if (ledger.failures.hasEverFailed && members.some((job) => job.cancellation)) return undefined;
    if (this.#graphs.some(({ isTooWide }) => isTooWide)) this.close();
    const graphs = this.#graphs.filter((graph) => this.#isAtHand(graph));
    if (graphs.length === 0) {
      if (this.#graphs.length === 0) this.#miss(members);
      return undefined;
    }

    const accesses = this.#accessesOf(members);
    if (ledger.failures.hasEverFailed && poisonOf(accesses)) return undefined;
    try {
      const first = graphs[0] as CudaGraph;
      const needs = planner.acquire(accesses, first.site.dataPlace, first);
      const mark = this.#choose(graphs, members, needs.toArray())?.launch(
        needs,
        accesses,
        (members[0] as Job).number,
        members.length,
        members,
      );
      if (mark) this.#payback.replayed(members.length);
      return mark;
    } catch {
      return undefined;
    }
  }

  /**
   * A loop that never yields plans much faster than eager tasks run. So where enough of them are queued to hide the
   * build, the lane is left to wait for it. Should it fail, the lane launches the nodes on its own stream.
   */
  #isAtHand({ isOpen, state, site: { station } }: CudaGraph): boolean {
    if (!isOpen || !station.places.every((place) => place.isOpen)) return false;
    if (state !== 'building') return state === 'built';
    const queued = station.pending - station.undecided;
    return station.places.length === 1 && queued >= TASKS_PER_BUILT_NODE * this.positions.length;
  }

  /** None, if some task would come to wait for another place that it has nothing to do with. */
  #choose(
    graphs: readonly CudaGraph[],
    members: readonly Job[],
    needs: readonly Mark[],
  ): CudaGraph | undefined {
    const { site } = graphs[0] as CudaGraph;
    const ties = tiesBeyond(site, needs);
    if (ties.length > 0 && !this.#allWaitFor(ties, members, site)) return undefined;

    const free = graphs.find(
      ({ latest }) => !latest || latest.isComplete || needs.some((need) => need.follows(latest)),
    );
    if (free) return free;
    if (graphs.length === this.#graphs.length) this.#miss(members);
    if (site.station.places.length > 1) return undefined;
    const stampOf = ({ latest }: CudaGraph) => (latest as Mark).stamp;
    return graphs
      .filter(({ latest }) => isSubset((latest as Mark).clock.ties, ties))
      .sort((a, b) => stampOf(a) - stampOf(b))[0];
  }

  #allWaitFor(ties: Ties, members: readonly Job[], site: Site): boolean {
    return members.every(({ accesses }, member) => {
      if (this.#edges[member]?.length) return true;
      const needs = this.#runtime.planner.needsOf(accesses, site.dataPlace);
      return isSubset(ties, tiesBeyond(site, needs.toArray()));
    });
  }

  #miss(members: readonly Job[]): void {
    if (this.#graphs.length === this.mostGraphs || !this.#payback.isDue(members.length, ++this.#misses))
      return;
    const nodes = members.map(nodeOfLaunch);
    if (!nodes.every(({ place, kernel }) => place.isOpen && kernel?.isOpen)) return;
    const { priority } = originOf(members[0] as Job);
    this.#misses = 0;
    this.#payback.built(members.length);
    try {
      this.#graphs.push(new CudaGraph(this.#runtime, nodes, this.#edges, priority));
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
    }
  }

  /** One for each piece of data. */
  #accessesOf(members: readonly Job[]): DataAccess[] {
    const uses = this.#firstUses;
    const accesses = new Array<DataAccess>(uses.length);
    for (let i = 0; i < uses.length; i++) {
      const { member, access, reads, writes } = uses[i] as FirstUse;
      const first = (members[member] as Job).accesses[access] as DataAccess;
      const standsForAll = first.reads === reads && first.writes === writes;
      accesses[i] = standsForAll ? first : new DataAccess(first.data, 'readWrite', undefined);
    }
    return accesses;
  }

  close(): void {
    for (const graph of this.#graphs.splice(0)) graph.close();
  }
}

/** The places that these needs wait for, other than those of the site's own graphs. */
function tiesBeyond({ compute, station }: Site, needs: readonly Mark[]): Ties {
  return tiesOf(needs, compute).filter(
    ({ places }) => !places.every((place) => station.places.includes(place)),
  );
}

function firstUsesOf(members: readonly Job[]): FirstUse[] {
  const uses = new Map<DataState, FirstUse>();
  for (const [member, { accesses }] of members.entries()) {
    for (const [access, { data, reads, writes }] of accesses.entries()) {
      const use = uses.get(data) ?? { member, access, reads, writes };
      use.reads ||= reads && use.member === member;
      use.writes ||= writes;
      uses.set(data, use);
    }
  }
  return [...uses.values()];
}
