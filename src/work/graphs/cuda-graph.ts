import { addon, type GraphInfo, type Handle } from '../../../native/binding.js';
import { CommandWriter, type StagingCopies } from '../../../native/commands.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { MOST_BRANCHES } from '../../../places/queue-share.js';
import type { Core } from '../../core/core.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { CapturedBody, KernelLaunch, LaunchDescriptor, LaunchedKernel } from '../../core/launch.js';
import type { GpuRequester } from '../../core/plan/planner.js';
import { chooseStream } from '../../core/plan/stream-choice.js';
import type { OwnedResource, Tenant } from '../../device/streams/place-runtime.js';
import type { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { Named } from '../../device/streams/task-log.js';
import type { StreamTimeline, SyncPoint } from '../../device/streams/timeline.js';
import type { Edges } from './edges.js';
import { type GraphShape, type Predecessors, topologyOf } from './topology.js';

export type GraphParts = Pick<Core, 'lanes' | 'pending' | 'placeRuntimes' | 'planner' | 'stats'>;

/** Each branch adds over 1 µs to a graph's launch, and with 8 the GPU starts kernels as fast as it ever does. */
const branchesFor = (nodes: number) => (nodes < 64 ? 4 : MOST_BRANCHES);

const isLaunch = ({ action }: Job) => action.launch !== undefined;

/** A kernel's launch, a captured body, or with neither a copy. */
export interface GraphNode extends Partial<CapturedBody> {
  readonly place: ContextPlace;
  readonly launch?: KernelLaunch;
  /** Writes the node's one command. */
  encode(commands: CommandWriter): void;
}

interface GraphOptions {
  /** What a fault's message calls it, if it has no kernel nodes. */
  readonly name?: string;
  /** Called once its last launch is over. Closing waits for a promise that this returns. */
  readonly onClosed?: () => unknown;
  /** In a loop, the first node runs once. The others repeat for as long as it, and then the last node, say so. */
  readonly isLoop?: boolean;
  /** Unless it is a loop, a preemptible graph is cut into pieces. */
  readonly isPreemptible?: boolean;
}

/** The program's tasks that a graph stands for, and how many of those share a kernel with others. */
export interface TaskCounts {
  readonly all: number;
  readonly fused: number;
}

export function countTasks(launches: readonly LaunchDescriptor[]): TaskCounts {
  const counts = launches.map((launch) => (launch.kind === 'kernel' ? launch.tasks : 1));
  const sumAbove = (least: number) => counts.reduce((sum, count) => (count > least ? sum + count : sum), 0);
  return { all: sumAbove(0), fused: sumAbove(1) };
}

export function kernelNode(launch: KernelLaunch, args: readonly unknown[]): GraphNode {
  return { place: launch.tenant.place, launch, encode: (commands) => launch.encode(args, commands) };
}

export function bodyNode(place: ContextPlace, body: CapturedBody): GraphNode {
  return { place, ...body, encode: (commands) => commands.embed() };
}

/** An executable CUDA graph. It lasts until it is closed, or one of its places or kernels is. */
export class CudaGraph implements OwnedResource, GpuRequester {
  readonly tenant: Tenant;
  readonly priority: number;
  readonly kernels: ReadonlySet<LaunchedKernel>;
  isOpen = true;
  /** The end of its latest launch. CUDA runs the launches of one graph one after another, whatever their streams. */
  latest: SyncPoint | undefined = undefined;

  readonly #core: GraphParts;
  readonly #info: GraphInfo;
  /** The descriptors of its kernel nodes, in order. */
  readonly #launches: readonly KernelLaunch[];
  readonly #argumentWords: number;
  readonly #branches: number;
  readonly #names: readonly Named[];
  readonly #onLaunch: readonly ((stream: bigint) => void)[];
  readonly #onClosed: (() => unknown) | undefined;
  #state: ReturnType<typeof addon.graphState> = 'building';
  /** Until this settles, it holds the native graph too. */
  #build: Promise<void> | undefined;

  /** Starts the build, on another thread. The nodes' places must be open, and their kernels loaded. */
  constructor(
    core: GraphParts,
    nodes: readonly GraphNode[],
    edges: Edges,
    priority: number,
    { name = '', onClosed, isLoop = false, isPreemptible = false }: GraphOptions = {},
  ) {
    const places = nodes.map(({ place }) => place);
    this.#core = core;
    this.#onLaunch = [...new Set(nodes.flatMap(({ onLaunch }) => onLaunch ?? []))];
    this.#onClosed = onClosed;
    this.tenant = core.placeRuntimes.spanning(new Set(places)).tenant(priority, isPreemptible);
    this.priority = priority;
    this.#launches = nodes.flatMap(({ launch }) => launch ?? []);
    this.kernels = new Set(this.#launches.map(({ kernel }) => kernel));
    this.#names =
      this.kernels.size > 0 ? [...this.kernels].flatMap((kernel) => kernel.stages ?? kernel) : [{ name }];
    this.#argumentWords = this.#launches.reduce((sum, { argumentWords }) => sum + argumentWords, 0);

    const { compute, place, placeRuntime } = this.tenant;
    compute.reviewShare();
    const allowed = Math.max(Math.floor(compute.mostBranches / placeRuntime.places.length), 1);
    const shape = isLoop ? 'loop' : isPreemptible ? 'cut' : 'whole';
    const topology = topologyOf(nodes, edges, Math.min(branchesFor(nodes.length), allowed), shape);
    this.#branches = topology.branches;
    this.#info = build(place, nodes, topology.predecessors, shape);
    placeRuntime.resources.add(this);
  }

  get state(): ReturnType<typeof addon.graphState> {
    if (this.#state === 'building' && this.isOpen) this.#state = addon.graphState(this.#info.handle);
    return this.#state;
  }

  /** Whether it was built for a larger share of the hardware queues than its tenant has now. */
  get isTooWide(): boolean {
    const { compute, placeRuntime } = this.tenant;
    return this.#branches > Math.max(compute.mostBranches, placeRuntime.places.length);
  }

  built(): Promise<void> {
    this.#build ??= addon.awaitGraph(this.#info.handle);
    return this.#build;
  }

  /**
   * Plans one launch. `needs` is what the planner's `acquire` gave for the accesses.
   * `jobs` has a job for each node, whose arguments the node then takes. If it is empty, the arguments stay as they are.
   */
  launch(
    needs: SyncPointSet,
    accesses: readonly DataAccess[],
    firstTask: number,
    tasks: TaskCounts,
    jobs: readonly Job[] = [],
  ): SyncPoint {
    const timeline = this.#begin(needs);
    let at = timeline.commands.replay(this.#info.id, jobs.length > 0 ? this.#argumentWords : 0);
    const { words } = timeline.commands;
    const launches = this.#launches;
    let first = firstTask;
    let last = jobs.length > 0 ? firstTask : firstTask + tasks.all - 1;
    for (let i = 0; i < jobs.length; i++) {
      const launch = launches[i] as KernelLaunch;
      const { args, number, parts } = jobs[i] as Job;
      launch.encodeArguments(args, words, at);
      at += launch.argumentWords;
      // Fusion moves jobs, so any of them may have the first or the last task.
      const lastPart = parts === undefined ? number : (parts.findLast(isLaunch) as Job).number;
      if (number < first) first = number;
      if (lastPart > last) last = lastPart;
    }
    this.#core.stats.fusedTasks += tasks.fused;
    return this.#commit(timeline, accesses, first, tasks.all, last);
  }

  /** Plans a launch for one task, whose data is copied into and out of the memory that the graph uses. */
  launchStaged(
    needs: SyncPointSet,
    { accesses, number, namesDataPlace }: Job,
    copies: StagingCopies,
  ): SyncPoint {
    const timeline = this.#begin(needs);
    if (namesDataPlace) this.#core.planner.pinHostBlocks(accesses, this.tenant, timeline);
    timeline.commands.replayStaged(this.#info.id, copies);
    this.#core.lanes.expectModel();
    return this.#commit(timeline, accesses, number, 1, number);
  }

  #begin(needs: SyncPointSet): StreamTimeline {
    const { compute } = this.tenant;
    needs.add(this.latest);
    const timeline = chooseStream(compute, needs);
    for (const onLaunch of this.#onLaunch) onLaunch(timeline.stream);
    timeline.waitFor(needs);
    compute.waitForQueues(this, this.#branches, timeline);
    return timeline;
  }

  #commit(
    timeline: StreamTimeline,
    accesses: readonly DataAccess[],
    firstTask: number,
    tasks: number,
    lastTask: number,
  ): SyncPoint {
    const { tenant } = this;
    const end = timeline.advanceOverGraph(tasks);
    this.latest = end;
    tenant.compute.noteGraphLaunch(this, this.#branches, end);
    timeline.log.add(this.#names[0] as Named, firstTask, end.position);
    for (const name of this.#names) timeline.log.add(name, lastTask, end.position);
    this.#core.planner.commit(accesses, tenant, end);
    this.#core.stats.replayedTasks += tasks;
    return end;
  }

  /** Launches that are submitted already still run. */
  readonly close = once(async () => {
    const { lanes, pending } = this.#core;
    this.isOpen = false;
    await this.#build?.catch(() => {});
    await lanes.until(() => !pending.usesCode(this) && (this.latest?.isComplete ?? true));
    await this.#onClosed?.();
    await addon.dispose([this.#info.handle]);
    this.tenant.placeRuntime.resources.delete(this);
  });
}

/** Describes the graph to C++ as commands. Contexts, functions and captures go in a list, and are named by their index. */
function build(
  lanePlace: ContextPlace,
  nodes: readonly GraphNode[],
  predecessors: readonly Predecessors[],
  shape: GraphShape,
): GraphInfo {
  const resources = new Map<Handle, number>([[lanePlace.info.handle, 0]]);
  const indexOf = (handle: Handle = lanePlace.info.handle): number => {
    if (!resources.has(handle)) resources.set(handle, resources.size);
    return resources.get(handle) as number;
  };
  const commands = new CommandWriter();
  for (const [index, { place, launch, capture, encode }] of nodes.entries()) {
    const { nodes: before, lastEdge } = predecessors[index] as Predecessors;
    commands.node(indexOf(place.info.handle), indexOf(capture ?? launch?.function), before, lastEdge);
    encode(commands);
  }
  return addon.buildGraph(commands.written, [...resources.keys()], shape);
}
