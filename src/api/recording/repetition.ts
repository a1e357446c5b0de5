// Makes a recording a loop on the device. Two launches of one small kernel steer it: one before the loop, and one in
// each round.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import { checkElement } from '../../core/data/element-types.js';
import { DataAccess, hiddenData } from '../../core/data/logical-data.js';
import { checkAccess } from '../../core/data/usability.js';
import { Job } from '../../core/job.js';
import { checkArguments } from '../../work/kernels/arguments.js';
import { checkGeometry, HOST_LIMITS } from '../../work/kernels/geometry.js';
import { GpuLaunch, type GpuOrigin, originOf } from '../../work/tasks/gpu-actions.js';
import { DataHandle } from '../handles/handles.js';
import type { Runtime } from '../runtime.js';
import type { Recording } from './recorder.js';

export interface Repetition {
  readonly most: number;
  readonly flag: DataAccess | undefined;
}

export const STEER = {
  params: ['uint64', 'bool', 'int64', 'int64*', 'const void*', 'int32', 'uint64'],
  text: `#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 3
#error A loop on the device needs NVRTC 12.3. Set EXECPLACE_NVRTC to the path of a newer libnvrtc.so
#endif

extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

extern "C" __global__ void steer(unsigned long long loop, bool isFirst, long long most, long long* left,
                                 const unsigned char* flag, int bytes, unsigned long long mask) {
  unsigned long long bits = !flag;
#pragma unroll
  for (int byte = 0; byte < 8; ++byte) bits |= (byte < bytes ? flag[byte] : 0ull) << 8 * byte;
  const long long rounds = isFirst ? most : *left - 1;
  *left = rounds;
  cudaGraphSetConditional(loop, rounds > 0 && (bits & mask) != 0);
}`,
} as const;

/** Undefined for a recording that runs once. */
export function checkRepetition(runtime: Runtime, options: unknown): Repetition | undefined {
  checkOptions('record', options, ['times', 'while', 'atMost']);
  const { times, while: flag, atMost } = options as Record<string, unknown>;
  if (flag === undefined && atMost === undefined)
    return times === undefined ? undefined : { most: checkInteger('times', times, 0), flag: undefined };
  if (times !== undefined) throw invalid('With while and atMost, times', 'left out', times);
  if (!(flag instanceof DataHandle) || flag.shape.some((extent) => extent !== 1))
    throw invalid('while', 'data with one element', flag);
  checkAccess(runtime, flag.read(), false);
  return { most: checkInteger('With while, atMost', atMost, 0), flag: flag.read() };
}

/** The launch before the loop, and the one that decides on each further round. */
export function steeringOf(
  recording: Recording,
  jobs: readonly Job[],
  { most, flag }: Repetition,
): [Job, Job] {
  const origin = onlyOrigin(jobs);
  const { runtime } = origin;
  // Before the kernel is loaded, which such a driver would refuse with no hint of the cause.
  if ('cuGraphConditionalHandleCreate' in addon.describeDriver().missingCalls)
    throw new ExecPlaceError('UNSUPPORTED', 'A loop on the device needs CUDA 12.3. Update the NVIDIA driver');
  const { code } = runtime.generatedKernels.find('steer', STEER.text, [], () => STEER);
  const launch = new GpuLaunch(origin, code, checkGeometry({ grid: 1, block: 1 }, HOST_LIMITS));
  const left = hiddenData(runtime, checkElement('int64'), 1);
  recording.temporaries.add(left);
  left.markClosed();

  const { bytes = 0, isInteger = true } = flag?.data.element ?? {};
  // A float's sign does not make it true.
  const mask = (1n << BigInt(isInteger ? 64 : 8 * bytes - 1)) - 1n;
  const jobFor = (isFirst: boolean) => {
    const rounds = new DataAccess(left, isFirst ? 'write' : 'readWrite', undefined);
    const values = [0, isFirst, most, rounds, flag ?? null, bytes, mask];
    return new Job(launch, checkArguments(code.signature, values), values);
  };
  return [jobFor(true), jobFor(false)];
}

/** CUDA keeps a loop to one context. With data in two places, a round could also find a stale copy. */
function onlyOrigin(jobs: readonly Job[]): GpuOrigin {
  const origin = originOf(jobs[0] as Job);
  const { place } = origin.site.station;
  for (const job of jobs) {
    const other = originOf(job).site.station.place;
    const astray = job.accesses.find(({ at = place.dataPlace }) => at !== place.dataPlace);
    if (other === place && !astray) continue;
    const why = other === place ? `uses ${astray?.data} in ${astray?.at}` : `runs at ${other}`;
    throw new ExecPlaceError(
      'UNSUPPORTED',
      `Cannot record a loop at ${place}: ${job} ${why}. A loop on the device has one place, and uses its memory`,
    );
  }
  return origin;
}

/** If no round runs, the outputs keep their contents, so they are inputs too. */
export function keepingOutputs(accesses: readonly DataAccess[]): DataAccess[] {
  return accesses.map((access) =>
    access.reads || !access.data.usableBy ? access : new DataAccess(access.data, 'readWrite', access.at),
  );
}
