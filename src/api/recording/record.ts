// From a function that submits tasks to a graph that is ready to launch.
import { addon, type Handle } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { callSynchronously, checkSynchronous } from '../../../places/validation.js';
import { addressFor } from '../../core/data/coherence.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import { CudaGraph, type GraphNode, nodeOfLaunch } from '../../work/graphs/cuda-graph.js';
import { edgesOf } from '../../work/graphs/edges.js';
import { GpuBody, GpuLaunch, type GpuOrigin } from '../../work/tasks/gpu-actions.js';
import type { Runtime } from '../runtime.js';
import type { RecordedGraph } from './graph.js';
import { GraphHandle } from './graph-handle.js';
import { type LaidOutNode, Layout, type Move } from './layout.js';
import { Recording } from './recorder.js';
import { checkRepetition, steeringOf } from './repetition.js';
import { checkRequirements, type Requirements } from './requirements.js';

export async function record(runtime: Runtime, submit: () => void, options: unknown): Promise<RecordedGraph> {
  checkSynchronous("record's argument", submit);
  runtime.checkOpen();
  const recording = new Recording(runtime, checkRepetition(runtime, options));
  try {
    during(runtime, recording, () => callSynchronously("record's argument", submit));
    return await build(runtime, recording);
  } catch (error) {
    recording.free();
    throw error;
  }
}

function during<Result>(runtime: Runtime, recording: Recording, action: () => Result): Result {
  runtime.recording = recording;
  try {
    return action();
  } finally {
    runtime.recording = undefined;
  }
}

async function build(runtime: Runtime, recording: Recording): Promise<RecordedGraph> {
  const jobs = recording.steps.filter((step) => step instanceof Job);
  if (jobs.length === 0) throw new ExecPlaceError('INVALID_ARGUMENT', "record's argument submitted no task");
  const steering = recording.repetition && steeringOf(recording, jobs, recording.repetition);
  const actions = [...jobs, ...(steering ?? [])].map(({ action }) => action as GpuLaunch | GpuBody);
  const launches = new Set(actions.filter((action) => action instanceof GpuLaunch));
  const { origin } = actions[0] as GpuLaunch | GpuBody;

  const layout = new Layout(recording.steps, origin.site.station.place, steering);
  const { nodes } = layout;
  const accesses = layout.accesses.map((access) => withoutInput(access, recording));
  const requirements: Requirements = {
    runtime,
    places: [...new Set(nodes.map(({ place }) => place))],
    kernels: [...new Set([...launches].map(({ code }) => code))],
    accesses: accesses.filter(({ data }) => !recording.temporaries.has(data.whole)),
  };
  const edges = edgesOf(nodes.map(({ uses }) => uses));
  const priority = actions.reduce((most, action) => Math.max(most, action.origin.priority), -Infinity);

  const bodies = actions.filter((action) => action instanceof GpuBody);
  const captures: Handle<'capture'>[] = [];
  let graph: CudaGraph | undefined;
  let unpin: (() => void) | undefined;
  try {
    checkRequirements(requirements, false);
    runtime.memory.limits.checkFit('It', accesses, origin.site.dataPlace);
    for (const launch of launches) {
      for (let loading = launch.loading(); loading; loading = launch.loading()) {
        await loading;
        checkRequirements(requirements, false);
      }
    }
    unpin = await reserve(requirements, accesses, origin);
    graph = await whenAllVacant([...new Set(bodies.map(({ origin }) => origin.site.station.place))], () => {
      checkRequirements(requirements, false);
      recording.seal();
      const graphNodes = during(runtime, recording, () => nodes.map((node) => toGraphNode(node, captures)));
      checkRequirements(requirements, false);
      return new CudaGraph(runtime, graphNodes, edges, priority, {
        onClosed: unpin,
        isLoop: steering !== undefined,
      });
    });
    if (graph.isOpen) await graph.built();
    return new GraphHandle({ graph, recording, requirements, accesses, nodes, edges });
  } catch (error) {
    if (graph) await graph.close();
    else unpin?.();
    throw explained('Cannot record the graph', error);
  } finally {
    await addon.dispose(captures);
  }
}

/** The graph holds its data's addresses, so their blocks are pinned. As a job, it can wait for room to be made. */
function reserve(
  requirements: Requirements,
  accesses: readonly DataAccess[],
  origin: GpuOrigin,
): Promise<() => void> {
  const { planner, sequencer } = requirements.runtime;
  const wholes = accesses.map(({ data, mode, at }) => new DataAccess(data.whole, mode, at));
  const plan = () => {
    checkRequirements(requirements, false);
    planner.reserve(wholes, origin.site.dataPlace, origin);
    return Promise.resolve(planner.pin(wholes, origin.site.dataPlace, 'open'));
  };
  const job = new Job(
    { tally: undefined, obstacle: () => undefined, plan, describe: () => 'Reserving its memory' },
    [],
  );
  // Earlier tasks have the first claim.
  sequencer.closeWindow();
  sequencer.submit(job);
  return job.done as Promise<() => void>;
}

async function whenAllVacant(
  [first, ...rest]: readonly ContextPlace[],
  step: () => CudaGraph,
): Promise<CudaGraph> {
  return first ? first.checkOpen().withLock(() => whenAllVacant(rest, step)) : step();
}

/** A temporary brings nothing into a launch, not even an earlier launch's failure. */
function withoutInput(access: DataAccess, { temporaries }: Recording): DataAccess {
  const { data, reads, at } = access;
  if (!reads || !temporaries.has(data.whole)) return access;
  if (data.bytes === 0) return new DataAccess(data, 'write', at);
  throw new ExecPlaceError(
    'UNINITIALIZED_DATA',
    `Cannot record the graph: it reads ${data} before writing it`,
  );
}

function toGraphNode({ work, place }: LaidOutNode, captures: Handle<'capture'>[]): GraphNode {
  if (!(work instanceof Job)) return nodeOfMove(work, place);
  if (!(work.action instanceof GpuBody)) return nodeOfLaunch(work);
  try {
    const capture = work.action.capture(work, place.checkOpen().streams.lease('compute', 0, captures));
    captures.push(capture);
    return { place, capture, write: (commands) => commands.embed() };
  } finally {
    place.streams.endLeases(captures);
  }
}

function nodeOfMove({ to, from, offset }: Move, place: ContextPlace): GraphNode {
  const addressOf = (access: DataAccess) => addressFor(access, place.dataPlace);
  const { bytes } = to.data;
  return {
    place,
    write: (commands) =>
      bytes > 0 ? commands.copy(addressOf(to), addressOf(from) + offset, bytes) : commands.nothing(),
  };
}
