import { hasCode } from '../../native/errors.js';
import { DataAccess, type DataState } from '../data/state.js';
import { CudaGraph, nodeOfLaunch } from '../graphs/cuda-graph.js';
import { componentsOf, type Edges, edgesOf } from '../graphs/edges.js';
import type { Mark } from '../issue/mark.js';
import type { MarkSet } from '../issue/mark-set.js';
import type { Job } from '../order/job.js';
import { poisonOf } from '../plan/coherence.js';
import { isSubset, tiesOf } from '../plan/stream-choice.js';
import type { Runtime } from '../runtime.js';
import type { GpuLaunch } from '../tasks/gpu-actions.js';

/** Eager tasks that last as long as one node takes to build. */
const TASKS_PER_BUILT_NODE = 3;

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
  graph: CudaGraph | undefined = undefined;

  readonly #runtime: Runtime;
  readonly #edges: Edges;
  readonly #isConnected: boolean;
  readonly #firstUses: readonly FirstUse[];

  constructor(runtime: Runtime, members: readonly Job[], positions: readonly number[]) {
    this.positions = positions;
    this.#runtime = runtime;
    this.#edges = edgesOf(members.map(({ accesses }) => accesses));
    this.#isConnected = new Set(componentsOf(this.#edges)).size === 1;
    this.#firstUses = firstUsesOf(members);
  }

  /** Returns whether it has started the build. */
  build(members: readonly Job[]): boolean {
    const nodes = members.map(nodeOfLaunch);
    if (!nodes.every(({ place, kernel }) => place.isOpen && kernel?.isOpen)) return false;
    const { priority } = ((members[0] as Job).action as GpuLaunch).origin;
    try {
      this.graph = new CudaGraph(this.#runtime, nodes, this.#edges, priority);
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
    }
    return this.graph !== undefined;
  }

  /** Plans these launches as the graph. Undefined if they are better off by themselves, which sorts out any trouble. */
  replay(members: readonly Job[]): Mark | undefined {
    const { graph } = this;
    if (!graph || !this.#isAtHand(graph)) return undefined;
    const { ledger, planner } = this.#runtime;
    const accesses = this.#accessesOf(members);
    if (ledger.hasEverFailed && poisonOf(accesses)) return undefined;
    try {
      const needs = planner.acquire(accesses, graph.site.dataPlace, graph);
      return this.#wouldSpreadDelay(graph, needs)
        ? undefined
        : graph.launch(needs, accesses, members.length, members);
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

  /** Whether tasks would wait for another place that they have nothing to do with. */
  #wouldSpreadDelay({ site, latest }: CudaGraph, needs: MarkSet): boolean {
    const ties = tiesOf(needs.toArray(), site.compute);
    if (ties.length > 0 && !this.#isConnected) return true;
    return latest?.isComplete === false && !isSubset(latest.clock.ties, ties);
  }

  /** One for each piece of data. */
  #accessesOf(members: readonly Job[]): DataAccess[] {
    return this.#firstUses.map(({ member, access, reads, writes }) => {
      const first = (members[member] as Job).accesses[access] as DataAccess;
      if (first.reads === reads && first.writes === writes) return first;
      return new DataAccess(first.data, 'readWrite', undefined);
    });
  }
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
