// From a function that submits tasks to a graph that is ready to launch.
import { addon, type Handle } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { callSynchronously, checkSynchronous } from '../../../places/validation.js';
import type { Core } from '../../core/core.js';
import { addressFor } from '../../core/data/accesses.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import type { BodyLaunch, CapturedBody } from '../../core/launch.js';
import type { GpuRequester } from '../../core/plan/planner.js';
import { Continuation } from '../../core/plan-result.js';
import type { OwnedResource } from '../../device/streams/place-runtime.js';
import type { FusedKernels } from '../../work/fusion/fused-kernels.js';
import {
  bodyNode,
  CudaGraph,
  countTasks,
  type GraphNode,
  type GraphParts,
  kernelNode,
} from '../../work/graphs/cuda-graph.js';
import { edgesOf } from '../../work/graphs/edges.js';
import type { Admission } from '../submission/admission.js';
import { FusedSteps } from './fused-steps.js';
import type { RecordedGraph } from './graph.js';
import { GraphHandle, type GraphLaunchParts } from './graph-handle.js';
import { type LaidOutNode, Layout, type RecordedCopy } from './layout.js';
import { type RecordedTask, Recorder, type Step } from './recorder.js';
import { checkRepetition, type Repetition, type SteeringServices, steeringOf } from './repetition.js';
import { checkRequirements, type Requirements } from './requirements.js';

interface RecordServices extends SteeringServices {
  readonly core: GraphParts & GraphLaunchParts & Pick<Core, 'residency'>;
  readonly admission: Admission;
  readonly fusedKernels: FusedKernels | undefined;
}

export async function record(
  services: RecordServices,
  submit: () => void,
  options: unknown,
): Promise<RecordedGraph> {
  const { core, admission, registry } = services;
  checkSynchronous("record's argument", submit);
  admission.checkOpen();
  const repetition = checkRepetition(registry, options);
  const recorder = new Recorder(core, admission.live, registry.latestId);
  try {
    admission.redirect(recorder, () => callSynchronously("record's argument", submit));
    return await build(services, recorder, repetition);
  } catch (error) {
    recorder.free();
    throw error;
  }
}

/** The program may close anything during each `await`, and in each body, so the requirements are checked after each. */
async function build(
  services: RecordServices,
  recorder: Recorder,
  repetition: Repetition | undefined,
): Promise<RecordedGraph> {
  const { core, admission, fusedKernels } = services;
  const tasks = recorder.steps.filter((step) => step.kind === 'task');
  const first = tasks[0]?.launch;
  if (!first) throw new ExecPlaceError('INVALID_ARGUMENT', "record's argument submitted no task");
  const steering = repetition && steeringOf(services, recorder, tasks, repetition);
  const launches = [...new Set([...tasks, ...(steering?.tasksFor(1) ?? [])].map(({ launch }) => launch))];
  const kernelLaunches = launches.filter((launch) => launch.kind === 'kernel');
  const bodyPlaces = new Set(launches.flatMap(({ kind, tenant }) => (kind === 'body' ? tenant.place : [])));
  const priority = launches.reduce((most, launch) => Math.max(most, launch.priority), -Infinity);

  const layOut = (iterations: readonly (readonly Step[])[]) => {
    const { nodes, accesses } = new Layout(
      iterations.flat(),
      first.tenant.place,
      steering?.tasksFor(iterations.length),
    );
    const counts = countTasks(
      iterations[0]?.flatMap((step) => (step.kind === 'task' ? step.launch : [])) ?? [],
    );
    return { nodes, counts, accesses: accesses.map((access) => withoutInput(access, recorder)) };
  };
  const program = layOut([recorder.steps]);
  const requirements: Requirements = {
    admission,
    places: [...new Set(program.nodes.map(({ place }) => place))],
    kernels: [...new Set(kernelLaunches.map(({ kernel }) => kernel))],
    accesses: program.accesses.filter(({ data }) => !recorder.temporaries.has(data.whole)),
  };
  const fusedSteps = fusedKernels && new FusedSteps(fusedKernels, recorder, steering);
  const fused = fusedSteps?.hasKernels ? layOut(fusedSteps.iterations) : program;

  const bodies = new Map<LaidOutNode, CapturedBody>();
  const owned = new Map<object, OwnedResource>();
  let graph: CudaGraph | undefined;
  let release: (() => void) | undefined;
  const onClosed = () => {
    release?.();
    return Promise.all([...owned.values()].map((resource) => resource.close()));
  };
  try {
    checkRequirements(requirements, false);
    const fusing = fusedSteps?.hasKernels && fusedSteps.load();
    for (const launch of kernelLaunches) {
      for (let loading = launch.load(); loading; loading = launch.load()) {
        await loading;
        checkRequirements(requirements, false);
      }
    }
    const { nodes, accesses, counts } = fusing && (await fusing) ? fused : program;
    checkRequirements(requirements, false);
    core.residency.checkFit('It', accesses, first.tenant.dataPlace);
    release = await reserve(services, requirements, accesses, first);
    for (const node of nodes) {
      const { work } = node;
      if (work.kind !== 'task' || work.launch.kind !== 'remote body') continue;
      checkRequirements(requirements, false);
      const body = await work.launch.capture(work.job.declared, owned).catch((error) => {
        checkRequirements(requirements, false);
        throw explained(`${work.job} failed`, error);
      });
      bodies.set(node, body);
    }
    graph = await withLocks([...bodyPlaces], () => {
      checkRequirements(requirements, false);
      recorder.seal();
      const graphNodes = admission.redirect(recorder, () => nodes.map((node) => toGraphNode(node, bodies)));
      checkRequirements(requirements, false);
      return new CudaGraph(core, graphNodes, edgesOf(nodes.map(({ uses }) => uses)), priority, {
        onClosed,
        isLoop: steering !== undefined,
        isPreemptible: tasks.every(({ launch }) => launch.tenant.isPreemptible),
      });
    });
    if (graph.isOpen) await graph.built();
    return new GraphHandle(core, {
      graph,
      recorder,
      repetition,
      requirements,
      accesses,
      nodes: program.nodes,
      counts,
    });
  } catch (error) {
    await (graph ? graph.close() : onClosed());
    throw explained('Cannot record the graph', error);
  } finally {
    await addon.dispose([...bodies.values()].map(({ capture }) => capture));
  }
}

/**
 * Gives the graph's data its memory, and retains that until the returned function is called, since the graph holds the
 * addresses. This is a job so that it can wait for room to be made.
 */
function reserve(
  { core, admission }: RecordServices,
  requirements: Requirements,
  accesses: readonly DataAccess[],
  requester: GpuRequester,
): Promise<() => void> {
  const { dataPlace } = requester.tenant;
  const wholes = accesses.map(({ data, mode, at }) => new DataAccess(data.whole, mode, at));
  const plan = () => {
    checkRequirements(requirements, false);
    core.planner.reserve(wholes, dataPlace, requester);
    return new Continuation(Promise.resolve(core.residency.retain(wholes, dataPlace, 'open')));
  };
  const job = new Job({ plan, describe: () => 'Reserving its memory' }, []);
  // Earlier tasks get their memory first.
  core.sequencer.flush();
  admission.sink.submit(job);
  return job.done as Promise<() => void>;
}

async function withLocks(
  [first, ...rest]: readonly ContextPlace[],
  step: () => CudaGraph,
): Promise<CudaGraph> {
  return first ? first.checkOpen().withLock(() => withLocks(rest, step)) : step();
}

/** A temporary is never an input of a launch, so not even an earlier launch's failure reaches the next through it. */
function withoutInput(access: DataAccess, { temporaries }: Recorder): DataAccess {
  const { data, reads, at } = access;
  if (!reads || !temporaries.has(data.whole)) return access;
  if (data.bytes === 0) return new DataAccess(data, 'write', at);
  throw new ExecPlaceError(
    'UNINITIALIZED_DATA',
    `Cannot record the graph: it reads ${data} before writing it`,
  );
}

/** A body in JavaScript or C is called here, and added to `bodies`. Those in Python are there already. */
function toGraphNode(node: LaidOutNode, bodies: Map<LaidOutNode, CapturedBody>): GraphNode {
  const { work, place } = node;
  if (work.kind === 'copy') return copyNode(work, place);
  const { launch, job } = work;
  if (launch.kind === 'kernel') return kernelNode(launch, job.args);
  if (launch.kind === 'copy') return { place, encode: (commands) => launch.encode(job.declared, commands) };
  if (launch.kind === 'body') bodies.set(node, { capture: captureNow(launch, job) });
  return bodyNode(place, bodies.get(node) as CapturedBody);
}

function captureNow(launch: BodyLaunch, job: RecordedTask['job']): Handle<'capture'> {
  const { streams } = launch.tenant.place.checkOpen();
  const stream = streams.lease('compute', 0, launch);
  try {
    return launch.capture(job.declared, stream);
  } catch (error) {
    throw explained(`${job} failed under capture, where it may only enqueue work on its stream`, error);
  } finally {
    streams.endLeases(launch);
  }
}

function copyNode({ to, from, offset }: RecordedCopy, place: ContextPlace): GraphNode {
  const addressOf = (access: DataAccess) => addressFor(access, place.dataPlace);
  const { bytes } = to.data;
  return {
    place,
    encode: (commands) =>
      bytes > 0 ? commands.copy(addressOf(to), addressOf(from) + offset, bytes) : commands.nothing(),
  };
}
