// Makes a recording a loop on the device. Two launches of one small kernel steer it, by setting the condition of its
// WHILE node: one launch before the loop, and one at the end of each round.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import { checkElement } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { checkAccess } from '../../core/data/usability.js';
import type { LaunchDescriptor } from '../../core/launch.js';
import { checkArguments } from '../../work/kernels/arguments.js';
import { checkGeometry, HOST_LIMITS } from '../../work/kernels/geometry.js';
import { KernelDescriptor } from '../../work/kernels/kernel-descriptor.js';
import type { KernelRegistry } from '../../work/kernels/kernel-registry.js';
import { DataHandle } from '../handles/handles.js';
import type { DataRegistry } from '../handles/registry.js';
import type { RecordedTask, Recorder } from './recorder.js';

export interface SteeringServices {
  readonly kernels: KernelRegistry;
  readonly registry: DataRegistry;
}

export interface Repetition {
  /** The most iterations. */
  readonly most: number;
  /** The data that ends the loop when it is zero. */
  readonly flag: DataAccess | undefined;
}

export interface Steering extends Repetition {
  /** Two words: how many iterations may yet run as of the round's start, and a counter that kernels leave at zero. */
  readonly state: LogicalData;
  /** The launch before the loop, and the one that decides on each further round, for rounds of that many iterations. */
  tasksFor(iterations: number): [RecordedTask, RecordedTask];
}

export const STEER = {
  params: ['uint64', 'bool', 'int64', 'int64*', 'const void*', 'int32', 'uint64'],
  text: `#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#error A loop on the device needs NVRTC 12.3. Set EXECPLACE_NVRTC to the path of a newer libnvrtc.so
#endif

extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

extern "C" __global__ void steer(unsigned long long loop, bool isFirst, long long count, long long* state,
                                 const unsigned char* flag, int bytes, unsigned long long mask) {
  unsigned long long bits = !flag;
#pragma unroll
  for (int byte = 0; byte < 8; ++byte) bits |= (byte < bytes ? flag[byte] : 0ull) << 8 * byte;
  const long long iterations = isFirst ? count : state[0] - count;
  state[0] = iterations;
  state[1] = 0;
  cudaGraphSetConditional(loop, iterations > 0 && (bits & mask) != 0);
}`,
} as const;

/** Undefined for a recording that runs once. */
export function checkRepetition(registry: DataRegistry, options: unknown): Repetition | undefined {
  checkOptions('record', options, ['times', 'while', 'atMost']);
  const { times, while: flag, atMost } = options as Record<string, unknown>;
  if (flag === undefined && atMost === undefined)
    return times === undefined ? undefined : { most: checkInteger('times', times, 0), flag: undefined };
  if (times !== undefined) throw invalid('With while and atMost, times', 'left out', times);
  if (!(flag instanceof DataHandle) || flag.shape.some((extent) => extent !== 1))
    throw invalid('while', 'data with one element', flag);
  checkAccess(registry, flag.read(), false);
  return { most: checkInteger('With while, atMost', atMost, 0), flag: flag.read() };
}

export function steeringOf(
  { kernels, registry }: SteeringServices,
  recorder: Recorder,
  tasks: readonly RecordedTask[],
  { most, flag }: Repetition,
): Steering {
  const { tenant, priority } = checkOnePlace(tasks);
  // Checked here, since such a driver would refuse to load the kernel, with no hint of the cause.
  if ('cuGraphConditionalHandleCreate' in addon.describeDriver().missingCalls)
    throw new ExecPlaceError('UNSUPPORTED', 'A loop on the device needs CUDA 12.3. Update the NVIDIA driver');
  const { code } = kernels.generated.find('steer', STEER.text, [], () => STEER);
  const launch = new KernelDescriptor(
    code.name,
    tenant,
    priority,
    code,
    checkGeometry({ grid: 1, block: 1 }, HOST_LIMITS),
  );
  const state = registry.createHidden(checkElement('int64'), 2);
  recorder.close(state);
  state.markClosed();

  const { bytes = 0, isInteger = true } = flag?.data.element ?? {};
  // The mask leaves out a float's sign bit, so that -0 counts as zero.
  const mask = (1n << BigInt(isInteger ? 64 : 8 * bytes - 1)) - 1n;
  const taskFor = (isFirst: boolean, count: number): RecordedTask => {
    const args = [
      0,
      isFirst,
      count,
      new DataAccess(state, isFirst ? 'write' : 'readWrite'),
      flag ?? null,
      bytes,
      mask,
    ];
    const accesses = checkArguments(code.signature, args);
    return { kind: 'task', launch, job: { accesses, declared: accesses, args } };
  };
  return { most, flag, state, tasksFor: (iterations) => [taskFor(true, most), taskFor(false, iterations)] };
}

/**
 * CUDA keeps a loop to one context. And with data at two data places, a later round could read a stale instance. Returns
 * the first task's descriptor.
 */
function checkOnePlace(tasks: readonly RecordedTask[]): LaunchDescriptor {
  const first = (tasks[0] as RecordedTask).launch;
  const { place } = first.tenant;
  for (const { launch, job } of tasks) {
    const other = launch.tenant.place;
    const elsewhere = job.accesses.find(({ at = place.dataPlace }) => at !== place.dataPlace);
    if (other === place && !elsewhere) continue;
    const why = other === place ? `uses ${elsewhere?.data} in ${elsewhere?.at}` : `runs at ${other}`;
    throw new ExecPlaceError(
      'UNSUPPORTED',
      `Cannot record a loop at ${place}: ${job} ${why}. A loop on the device has one place, and uses its memory`,
    );
  }
  return first;
}

/** If no round runs, the outputs keep their contents, so they are inputs too. */
export function keepingOutputs(accesses: readonly DataAccess[]): DataAccess[] {
  return accesses.map((access) =>
    access.reads || !access.data.usableBy ? access : new DataAccess(access.data, 'readWrite', access.at),
  );
}
