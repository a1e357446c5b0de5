import { DirectedGraph } from 'graphology';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described } from '../../../places/describing.js';
import type { Core } from '../../core/core.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job } from '../../core/job.js';
import { guarded, waitForLaunchesOf } from '../../core/order/await-guard.js';
import { PLANNED, type PlanResult } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { CudaGraph, TaskCounts } from '../../work/graphs/cuda-graph.js';
import { edgesOf, reduced } from '../../work/graphs/edges.js';
import { describeTask } from '../../work/tasks/submit-context.js';
import type { Task } from '../../work/tasks/task.js';
import { together } from '../../work/tasks/task-group.js';
import type { RecordedGraph, RecordedNode } from './graph.js';
import type { LaidOutNode } from './layout.js';
import type { Recorder } from './recorder.js';
import { keepingOutputs, type Repetition } from './repetition.js';
import { checkRequirements, type Requirements } from './requirements.js';

export type GraphLaunchParts = Pick<Core, 'planner' | 'sequencer' | 'stats' | 'tracer'>;

/** All that `record` has made. */
interface Recording {
  readonly graph: CudaGraph;
  readonly recorder: Recorder;
  readonly repetition: Repetition | undefined;
  readonly requirements: Requirements;
  /** Those of `requirements`, and those to the temporaries. */
  readonly accesses: readonly DataAccess[];
  /** As the program made them, before any fusion. */
  readonly nodes: readonly LaidOutNode[];
  readonly counts: TaskCounts;
}

/** The action of a recorded graph's launches. */
class GraphLaunch implements Action {
  readonly counters: QueueCounters;
  readonly code: CudaGraph;
  readonly #core: GraphLaunchParts;
  readonly #tasks: TaskCounts;
  /** The bytes of each of its copies. */
  readonly #copies: readonly number[];

  constructor(core: GraphLaunchParts, { graph, nodes, counts }: Recording) {
    this.counters = graph.tenant.placeRuntime;
    this.code = graph;
    this.#core = core;
    this.#tasks = counts;
    this.#copies = nodes.flatMap(({ work }) => (work.kind === 'copy' ? work.to.data.bytes : []));
  }

  plan(job: Job): PlanResult {
    const { planner, stats, tracer } = this.#core;
    const graph = this.code;
    const needs = planner.acquire(job.accesses, graph.tenant.dataPlace, graph);
    job.endsAt = graph.launch(needs, job.accesses, job.number, this.#tasks);
    tracer?.planned('graph', job, 'recorded graph', job.endsAt.timeline);
    stats.copies += this.#copies.length;
    for (const bytes of this.#copies) stats.bytesCopied += bytes;
    return PLANNED;
  }

  describe(job: Job): string {
    return `${describeTask(job, '')} (a recorded graph)`;
  }
}

/** The object behind `RecordedGraph`. */
export class GraphHandle extends Described implements RecordedGraph {
  readonly #core: GraphLaunchParts;
  readonly #recording: Recording;
  readonly #action: GraphLaunch;
  #hasLaunched = false;

  constructor(core: GraphLaunchParts, recording: Recording) {
    super();
    this.#core = core;
    this.#recording = recording;
    this.#action = new GraphLaunch(core, recording);
  }

  launch(): Task {
    const { graph, recorder, repetition, requirements, accesses } = this.#recording;
    const { sink, live } = requirements.admission;
    const { placeRuntime } = graph.tenant;
    sink.checkRunsNow(`a launch of ${this}`, 'Submit its tasks in this recording');
    try {
      checkRequirements(requirements, true);
      if (!graph.isOpen) throw new ExecPlaceError('CLOSED', 'it is closed');
      live.checkRoomForGraph(placeRuntime);
    } catch (error) {
      throw explained(`Cannot launch ${this}`, error);
    }

    const mayNotRun = repetition && (repetition.flag || repetition.most === 0);
    const pieces = mayNotRun ? keepingOutputs(inPieces(accesses)) : inPieces(accesses);
    if (!this.#hasLaunched) for (const { data } of requirements.accesses) data.markWritten();
    this.#hasLaunched = true;
    const job = sink.submitGraph(new Job(this.#action, pieces), graph.tenant, recorder.tasksByCounters);
    const followUps = recorder.submitFollowUps(job);
    // A graph is a window's worth of work already. And closing the graph waits only for launches that have left the window.
    this.#core.sequencer.flush();
    return together([job, ...followUps]) as Task;
  }

  toGraphology(): DirectedGraph<RecordedNode> {
    const graph = new DirectedGraph<RecordedNode>({ allowSelfLoops: false });
    const { nodes, repetition } = this.#recording;
    // The first and the last node of a loop steer it, and are no part of the program.
    const first = repetition ? 1 : 0;
    for (const [index, before] of reduced(edgesOf(nodes.map(({ uses }) => uses)))
      .slice(first, nodes.length - first)
      .entries()) {
      graph.addNode(index, attributesOf(nodes[first + index] as LaidOutNode));
      for (const other of before) if (other >= first) graph.addEdge(other - first, index);
    }
    return graph;
  }

  close(): Promise<void> {
    return guarded(this.#close(), waitForLaunchesOf(`the close() of ${this}`, this.#recording.graph));
  }

  readonly #close = once(async () => {
    this.#recording.recorder.free();
    await this.#recording.graph.close();
  });

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    const { taskCount } = this.#recording.recorder;
    return `the recorded graph of ${taskCount} task${taskCount === 1 ? '' : 's'}`;
  }
}

function attributesOf({ work, place }: LaidOutNode): RecordedNode {
  if (work.kind === 'copy') return { kind: 'copy', name: work.to.data.toString(), place };
  const { kind, name } = work.launch;
  return { kind: kind === 'remote body' ? 'body' : kind, name, place };
}
