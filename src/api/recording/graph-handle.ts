import { DirectedGraph } from 'graphology';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { Described } from '../../../places/describing.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { inPieces } from '../../core/data/tiling.js';
import { type Action, Job, type Tally } from '../../core/job.js';
import type { CudaGraph } from '../../work/graphs/cuda-graph.js';
import { type Edges, reduced } from '../../work/graphs/edges.js';
import { type GpuBody, GpuLaunch } from '../../work/tasks/gpu-actions.js';
import { describeTask } from '../../work/tasks/submit-context.js';
import { together } from '../../work/tasks/task-group.js';
import type { Task } from '../executors/executor.js';
import type { Runtime } from '../runtime.js';
import type { RecordedGraph, RecordedNode } from './graph.js';
import type { LaidOutNode } from './layout.js';
import type { Recording } from './recorder.js';
import { keepingOutputs } from './repetition.js';
import { checkRequirements, type Requirements } from './requirements.js';

class GraphLaunch implements Action {
  readonly tally: Tally;
  readonly code: CudaGraph;
  readonly tasks: number;
  readonly #runtime: Runtime;
  readonly #copies: readonly number[];

  constructor(runtime: Runtime, { graph, nodes, recording }: Built) {
    this.tally = graph.site.station;
    this.code = graph;
    this.#runtime = runtime;
    this.#copies = nodes.flatMap(({ work }) => (work instanceof Job ? [] : work.to.data.bytes));
    this.tasks = recording.tasks;
  }

  obstacle(): undefined {}

  plan(job: Job): undefined {
    const { engine, planner, stats } = this.#runtime;
    const graph = this.code;
    job.mark = graph.launch(
      planner.acquire(job.accesses, graph.site.dataPlace, graph),
      job.accesses,
      job.number,
      this.tasks,
    );
    engine.tracer?.planned('graph', job, 'recorded graph', job.mark.track);
    stats.copies += this.#copies.length;
    for (const bytes of this.#copies) stats.bytesCopied += bytes;
  }

  describe(job: Job): string {
    return `${describeTask(job, '')} (a recorded graph)`;
  }
}

/** All that `record` has made. */
interface Built {
  readonly graph: CudaGraph;
  readonly recording: Recording;
  readonly requirements: Requirements;
  /** Those of `requirements`, and the temporaries'. */
  readonly accesses: readonly DataAccess[];
  readonly nodes: readonly LaidOutNode[];
  readonly edges: Edges;
}

/** The object behind `RecordedGraph`. */
export class GraphHandle extends Described implements RecordedGraph {
  readonly #built: Built;
  readonly #action: GraphLaunch;
  #hasLaunched = false;

  constructor(built: Built) {
    super();
    this.#built = built;
    this.#action = new GraphLaunch(built.requirements.runtime, built);
  }

  launch(): Task {
    const { graph, requirements, accesses, recording } = this.#built;
    const { runtime } = requirements;
    const { station } = graph.site;
    runtime.recording?.refuse(`a launch of ${this}`, 'Submit its tasks in this recording');
    try {
      checkRequirements(requirements, true);
      if (!graph.isOpen) throw new ExecPlaceError('CLOSED', 'it is closed');
      if (station.allowance <= 0) runtime.backpressure.checkRoom(station, station.place);
    } catch (error) {
      throw explained(`Cannot launch ${this}`, error);
    }

    const { repetition } = recording;
    const mayNotRun = repetition && (repetition.flag || repetition.most === 0);
    const pieces = mayNotRun ? keepingOutputs(inPieces(accesses)) : inPieces(accesses);
    if (!this.#hasLaunched) for (const { data } of requirements.accesses) data.markWritten();
    this.#hasLaunched = true;
    station.allowance -= this.#action.tasks;
    const job = new Job(runtime.singleFile?.wrap(this.#action) ?? this.#action, pieces);
    job.number = runtime.stats.tasks + 1;
    runtime.stats.tasks += this.#action.tasks;
    runtime.sequencer.submit(job);
    const sequels = recording.sequels.map((submitAfter) => submitAfter(job));
    // It is a window's worth of work already, and a close of the graph must find it planned or held.
    runtime.sequencer.closeWindow();
    return together([job, ...sequels]) as Task;
  }

  toGraphology(): DirectedGraph<RecordedNode> {
    const graph = new DirectedGraph<RecordedNode>({ allowSelfLoops: false });
    const { nodes, edges, recording } = this.#built;
    // A loop's steering is no part of the program.
    const first = recording.repetition ? 1 : 0;
    for (const [index, before] of reduced(edges)
      .slice(first, nodes.length - first)
      .entries()) {
      graph.addNode(index, attributesOf(nodes[first + index] as LaidOutNode));
      for (const other of before) if (other >= first) graph.addEdge(other - first, index);
    }
    return graph;
  }

  readonly close = once(async () => {
    this.#built.recording.free();
    await this.#built.graph.close();
  });

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    const { tasks } = this.#action;
    return `the recorded graph of ${tasks} task${tasks === 1 ? '' : 's'}`;
  }
}

function attributesOf({ work, place }: LaidOutNode): RecordedNode {
  if (!(work instanceof Job)) return { kind: 'copy', name: work.to.data.toString(), place };
  const { name } = work.action as GpuLaunch | GpuBody;
  return { kind: work.action instanceof GpuLaunch ? 'kernel' : 'body', name, place };
}
