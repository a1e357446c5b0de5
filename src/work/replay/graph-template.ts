import { ExecPlaceError, hasCode } from '../../../native/errors.js';
import type { Core } from '../../core/core.js';
import { poisonOf } from '../../core/data/accesses.js';
import type { Job } from '../../core/job.js';
import type { KernelLaunch } from '../../core/launch.js';
import { isSubset, remoteWaitsOf } from '../../core/plan/stream-choice.js';
import { isDelay } from '../../core/plan-result.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { RemoteWaits } from '../../device/streams/vector-clock.js';
import { CudaGraph, countTasks, type GraphParts, kernelNode, type TaskCounts } from '../graphs/cuda-graph.js';
import { type Edges, edgesOf } from '../graphs/edges.js';
import { accessesOf, type FirstUse, firstUsesOf } from '../graphs/first-uses.js';
import type { BuildCostModel } from './build-cost-model.js';
import type { Member } from './grouping.js';

export type TemplateParts = GraphParts & Pick<Core, 'failures'>;

/** Building one node takes about as long as running this many eager tasks. */
const TASKS_PER_BUILT_NODE = 3;

/** The launches of one graph cannot overlap, so a small template, such as a request's, may have a graph for each stream. */
const MOST_SMALL_GRAPHS = 4;
const SMALL_NODES = 256;

/**
 * The launches of a pattern that go out as one graph, and the graphs built for them so far. It refers to no data, so it
 * serves any jobs with the same structure.
 */
export class GraphTemplate {
  /** The launches' positions in the segment. */
  readonly positions: readonly number[];
  readonly mostGraphs: number;

  readonly #core: TemplateParts;
  readonly #costs: BuildCostModel;
  readonly #launches: readonly KernelLaunch[];
  readonly #tasks: TaskCounts;
  readonly #edges: Edges;
  readonly #firstUses: readonly FirstUse[];
  readonly #graphs: CudaGraph[] = [];
  /** How often one more graph would have been of use, since the last build. */
  #misses: number;

  constructor(core: TemplateParts, costs: BuildCostModel, members: readonly Member[], misses: number) {
    this.positions = members.map(({ position }) => position);
    this.mostGraphs = members.length <= SMALL_NODES ? MOST_SMALL_GRAPHS : 1;
    this.#core = core;
    this.#costs = costs;
    this.#launches = members.map(({ launch }) => launch);
    this.#tasks = countTasks(this.#launches);
    this.#edges = edgesOf(members.map(({ accesses }) => accesses));
    this.#firstUses = [...firstUsesOf(members).values()];
    this.#misses = misses;
  }

  /** Plans these jobs as one launch of a graph, and gives its end. Undefined means that they must be planned one by one. */
  replay(jobs: readonly Job[]): SyncPoint | undefined {
    const { failures, planner } = this.#core;
    if (failures.hasEverFailed && jobs.some((job) => job.hasCancellation)) return undefined;
    if (this.#graphs.some(({ isTooWide }) => isTooWide)) this.close();
    const graphs = this.#graphs.filter((graph) => this.#isUsable(graph));
    const [first] = graphs;
    if (first === undefined) {
      if (this.#graphs.length === 0) this.#countMiss(jobs);
      return undefined;
    }

    const accesses = accessesOf(this.#firstUses, jobs);
    if (failures.hasEverFailed && poisonOf(accesses)) return undefined;
    try {
      const needs = planner.acquire(accesses, first.tenant.dataPlace, first);
      const graph = this.#choose(graphs, jobs, needs.toArray());
      const end = graph?.launch(needs, accesses, (jobs[0] as Job).number, this.#tasks, jobs);
      if (end) this.#costs.replayed(jobs.length);
      return end;
    } catch (thrown) {
      // One by one, the jobs can wait for memory or a stream, and an error of the driver fails only those that it hits.
      if (isDelay(thrown) || thrown instanceof ExecPlaceError) return undefined;
      throw thrown;
    }
  }

  /**
   * A loop that never yields plans much faster than eager tasks run. So a graph that is still being built is used too, if
   * enough tasks are queued ahead to hide the build. The lane waits for it, and launches the nodes itself if it fails.
   */
  #isUsable({ isOpen, state, tenant: { placeRuntime } }: CudaGraph): boolean {
    const { places } = placeRuntime;
    if (!isOpen || !places.every((place) => place.isOpen)) return false;
    if (state !== 'building') return state === 'built';
    return places.length === 1 && placeRuntime.inFlight >= TASKS_PER_BUILT_NODE * this.positions.length;
  }

  /** Gives no graph if a launch would make some task wait for another place that it does not depend on. */
  #choose(
    graphs: readonly CudaGraph[],
    jobs: readonly Job[],
    needs: readonly SyncPoint[],
  ): CudaGraph | undefined {
    const { tenant } = graphs[0] as CudaGraph;
    const waits = waitsBeyond(tenant, needs);
    if (waits.length > 0 && !this.#allRootsWaitFor(waits, jobs, tenant)) return undefined;

    const free = graphs.find(
      ({ latest }) => !latest || latest.isComplete || needs.some((need) => need.follows(latest)),
    );
    if (free) return free;
    if (graphs.length === this.#graphs.length) this.#countMiss(jobs);
    if (tenant.placeRuntime.places.length > 1) return undefined;
    const stampOf = ({ latest }: CudaGraph) => (latest as SyncPoint).stamp;
    return graphs
      .filter(({ latest }) => isSubset((latest as SyncPoint).clock.remoteWaits, waits))
      .sort((a, b) => stampOf(a) - stampOf(b))[0];
  }

  #allRootsWaitFor(waits: RemoteWaits, jobs: readonly Job[], tenant: Tenant): boolean {
    return jobs.every(({ accesses }, node) => {
      if (this.#edges[node]?.length) return true;
      const needs = this.#core.planner.needsOf(accesses, tenant.dataPlace);
      return isSubset(waits, waitsBeyond(tenant, needs.toArray()));
    });
  }

  /** Starts building one more graph, once the misses have cost as much as that will. */
  #countMiss(jobs: readonly Job[]): void {
    const launches = this.#launches;
    if (this.#graphs.length === this.mostGraphs || !this.#costs.isWorthBuilding(jobs.length, ++this.#misses))
      return;
    if (!launches.every(({ tenant, kernel }) => tenant.place.isOpen && kernel.isOpen)) return;
    const nodes = launches.map((launch, node) => kernelNode(launch, (jobs[node] as Job).args));
    this.#misses = 0;
    this.#costs.built(jobs.length);
    try {
      const { priority, tenant } = launches[0] as KernelLaunch;
      this.#graphs.push(
        new CudaGraph(this.#core, nodes, this.#edges, priority, { isPreemptible: tenant.isPreemptible }),
      );
    } catch (error) {
      if (!hasCode(error, 'OUT_OF_MEMORY')) throw error;
    }
  }

  close(): void {
    for (const graph of this.#graphs.splice(0)) graph.close();
  }
}

/** The remote waits of these needs, apart from those for the places that the tenant's own graphs span. */
function waitsBeyond({ compute, placeRuntime }: Tenant, needs: readonly SyncPoint[]): RemoteWaits {
  return remoteWaitsOf(needs, compute).filter(
    ({ places }) => !places.every((place) => placeRuntime.places.includes(place)),
  );
}
