import { addon, type GraphInfo, type Handle } from '../../../native/binding.js';
import { CommandWriter } from '../../../native/commands.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import type { Runtime } from '../../api/runtime.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { GpuRequester } from '../../core/plan/planner.js';
import { chooseTrack } from '../../core/plan/stream-choice.js';
import type { Mark } from '../../device/streams/mark.js';
import type { Resident, Site } from '../../device/streams/place-runtime.js';
import type { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Named } from '../../device/streams/task-log.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import type { GpuLaunch } from '../tasks/gpu-actions.js';
import { type Edges, narrowed, pruned } from './edges.js';

/** Each branch adds over 1 µs to a graph's launch, and with 8 the GPU starts kernels as fast as it ever does. */
const branchesFor = (nodes: number) => (nodes < 64 ? 4 : 8);

export interface GraphNode {
  readonly place: ContextPlace;
  readonly kernel?: KernelCode;
  readonly capture?: Handle<'capture'>;
  /** Writes its one operation. */
  write(commands: CommandWriter): void;
}

interface GraphOptions {
  readonly onClosed?: (() => void) | undefined;
  /** The first node then runs once, and the others for as long as it and the last one say. */
  readonly isLoop?: boolean;
}

export function nodeOfLaunch(job: Job): GraphNode {
  const launch = job.action as GpuLaunch;
  return {
    place: launch.origin.site.station.place,
    kernel: launch.code,
    write: (commands) => launch.write(job, commands),
  };
}

/** A CUDA graph that this scheduler owns. It lasts until it is closed, or one of its places or kernels is. */
export class CudaGraph implements Resident, GpuRequester {
  readonly site: Site;
  readonly priority: number;
  readonly kernels: ReadonlySet<KernelCode>;
  isOpen = true;
  /** CUDA runs a graph's launches one after another, whatever their streams. */
  latest: Mark | undefined = undefined;

  readonly #runtime: Runtime;
  readonly #info: GraphInfo;
  readonly #argumentWords: number;
  readonly #branches: number;
  readonly #kinds: readonly Named[];
  readonly #onClosed: (() => void) | undefined;
  #state: ReturnType<typeof addon.graphState> = 'building';
  /** It holds the graph too, until it settles. */
  #build: Promise<void> | undefined;

  /** Starts the build, on another thread. The nodes' places must be open, and their kernels loaded. */
  constructor(
    runtime: Runtime,
    nodes: readonly GraphNode[],
    edges: Edges,
    priority: number,
    { onClosed, isLoop = false }: GraphOptions = {},
  ) {
    this.#onClosed = onClosed;
    const places = nodes.map(({ place }) => place);
    this.#runtime = runtime;
    this.site = runtime.stations.spanning(new Set(places)).site(priority);
    this.priority = priority;
    this.kernels = new Set(nodes.flatMap(({ kernel }) => kernel ?? []));
    this.#kinds = this.kernels.size > 0 ? [...this.kernels] : [{ name: '' }];
    this.#argumentWords = nodes.reduce((sum, { kernel }) => sum + (kernel?.signature.words ?? 0), 0);

    const { compute, station } = this.site;
    compute.reviewShare();
    const allowed = Math.max(Math.floor(compute.mostBranches / station.places.length), 1);
    const narrow = narrowed(pruned(edges), places, Math.min(branchesFor(nodes.length), allowed));
    this.#branches = narrow.chains;
    this.#info = build(station.place, nodes, pruned(narrow.edges), isLoop);
    station.residents.add(this);
  }

  get state(): ReturnType<typeof addon.graphState> {
    if (this.#state === 'building' && this.isOpen) this.#state = addon.graphState(this.#info.handle);
    return this.#state;
  }

  /** Whether it was built for a larger share of the hardware queues than its site has now. */
  get isTooWide(): boolean {
    return this.#branches > Math.max(this.site.compute.mostBranches, this.site.station.places.length);
  }

  built(): Promise<void> {
    this.#build ??= addon.awaitGraph(this.#info.handle);
    return this.#build;
  }

  /**
   * Plans one launch, which stands for that many tasks. `needs` is what the planner's `acquire` gave for the
   * accesses. `launches` has a job for each node, whose arguments it takes, or is empty to keep them all.
   */
  launch(
    needs: MarkSet,
    accesses: readonly DataAccess[],
    firstTask: number,
    tasks: number,
    launches: readonly Job[] = [],
  ): Mark {
    const { site } = this;
    needs.add(this.latest);
    const track = chooseTrack(site.compute, needs);
    track.waitFor(needs);
    site.compute.makeRoom(this, this.#branches, track);

    let at = track.commands.replay(this.#info.id, launches.length > 0 ? this.#argumentWords : 0);
    const { words } = track.commands;
    for (let i = 0; i < launches.length; i++) {
      const { action, values } = launches[i] as Job;
      const { signature } = (action as GpuLaunch).code;
      writeArguments(signature, values, site.dataPlace, words, at);
      at += signature.words;
    }

    this.latest = track.advanceOver(tasks);
    site.compute.launched(this, this.#branches, this.latest);
    const lastTask = launches.at(-1)?.number ?? firstTask + tasks - 1;
    track.log.add(this.#kinds[0] as Named, firstTask, this.latest.position);
    for (const kind of this.#kinds) track.log.add(kind, lastTask, this.latest.position);
    this.#runtime.planner.commit(accesses, site, this.latest);
    this.#runtime.stats.replayedTasks += tasks;
    return this.latest;
  }

  /** Launches that are submitted already still run. */
  readonly close = once(async () => {
    const { ledger } = this.#runtime;
    this.isOpen = false;
    await this.#build?.catch(() => {});
    await ledger.until(() => !ledger.holdsLaunchesOf(this) && (this.latest?.isComplete ?? true));
    this.#onClosed?.();
    await addon.dispose([this.#info.handle]);
    this.site.station.residents.delete(this);
  });
}

function build(
  lanePlace: ContextPlace,
  nodes: readonly GraphNode[],
  edges: Edges,
  isLoop: boolean,
): GraphInfo {
  const resources = new Map<Handle, number>([[lanePlace.info.handle, 0]]);
  const indexOf = (handle: Handle = lanePlace.info.handle): number => {
    if (!resources.has(handle)) resources.set(handle, resources.size);
    return resources.get(handle) as number;
  };
  const commands = new CommandWriter();
  for (const [index, { place, kernel, capture, write }] of nodes.entries()) {
    const code = capture ?? kernel?.functionAt(place)?.library;
    const before = edges[index] as number[];
    commands.node(
      indexOf(place.info.handle),
      indexOf(code),
      isLoop ? before.filter((node) => node > 0) : before,
    );
    write(commands);
  }
  return addon.buildGraph(commands.written, [...resources.keys()], isLoop);
}
