// Compiles off the event loop, a few at a time, and remembers the latest results. The addon keeps them on disk too.
import { realpath } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import {
  addon,
  type Compiled,
  type HostKernelInfo,
  type KernelSource,
  type NvrtcInfo,
} from '../../../native/binding.js';
import { ExecPlaceError, hasCode } from '../../../native/errors.js';
import { pathOf } from '../../../native/location.js';
import { adviceFor } from './nvrtc/advice.js';
import { findCheckingNvrtc, findNvrtc } from './nvrtc/discovery.js';
import { headerFoldersOf } from './nvrtc/layout.js';

const MOST_CACHED = 128;

/** Before this version, CUB leaves a few of its functions unmarked, which NVRTC takes for the host's. */
const FIRST_WITH_MARKED_CUB = 12060;

const queue = new PQueue({ concurrency: availableParallelism() });

/** These hold promises, so that two callers share one compilation. */
const byContent = new LRUCache<string, Promise<unknown>>({ max: MOST_CACHED });
const byIdentity = new WeakMap<KernelSource, Map<string, Promise<unknown>>>();

const mayInclude = ({ text, options }: KernelSource): boolean =>
  [text, ...options].some((part) => part.includes('include'));

/**
 * A file may be edited at any time, so a source that may include one shares its results with no other. It then gets
 * them from the cache on disk, whose keys cover the files.
 */
function cached<Result>(
  target: string,
  source: KernelSource,
  compile: () => Promise<Result>,
): Promise<Result> {
  const isSelfContained = !mayInclude(source);
  if (!isSelfContained && !byIdentity.has(source)) byIdentity.set(source, new Map());
  const cache = byIdentity.get(source) ?? byContent;
  const key = isSelfContained ? JSON.stringify([target, source]) : target;
  let result = cache.get(key) as Promise<Result> | undefined;
  if (!result) {
    result = queue.add(compile);
    cache.set(key, result);
    // An error in the source stays. Any other cause, such as a lack of memory, may pass.
    result.catch((error) => (isSelfContained && hasCode(error, 'COMPILE_FAILED')) || cache.delete(key));
  }
  return result;
}

function withAdvice(error: unknown, source: KernelSource, nvrtc?: NvrtcInfo): unknown {
  if (!hasCode(error, 'COMPILE_FAILED')) return error;
  const advice = adviceFor(error.message, source, nvrtc);
  return advice ? new ExecPlaceError(error.code, `${error.message.trimEnd()}\n\n${advice}`) : error;
}

/**
 * NVRTC 12.0 declares `pow` with an integer exponent, but cannot link it. A source may have its own, so ours is added only
 * after that error.
 */
function withMissingPow(error: Error, source: KernelSource): KernelSource | undefined {
  const symbol = /Unresolved extern function '(_Z5powiffi|_Z4powidi)'/.exec(error.message)?.[1];
  const type = symbol === '_Z5powiffi' ? 'float' : 'double';
  const pow = `\n\n__device__ ${type} pow(${type} __x, int __n) { return pow(__x, ${type}(__n)); }`;
  return symbol && !source.text.includes(pow) ? { ...source, text: source.text + pow } : undefined;
}

/** A real NVRTC sees its own release's headers and our stand-ins for the C and C++ ones. */
export async function compileWith(
  nvrtc: NvrtcInfo,
  source: KernelSource,
  capability: number,
): Promise<Compiled> {
  const folders =
    mayInclude(source) && !nvrtc.isSimulator
      ? [await realpath(pathOf('native/device_headers')), ...(await headerFoldersOf(nvrtc))]
      : [];
  const usesOldCub =
    nvrtc.version < FIRST_WITH_MARKED_CUB &&
    [source.text, ...source.headers.flat()].some((text) => /include\s*[<"]cub\//.test(text)) &&
    !source.options.some((option) => /-default-device|-device-as-default/.test(option));
  const options = usesOldCub ? [...source.options, '-default-device'] : source.options;
  return addon.compile(nvrtc.handle, { ...source, options }, capability, folders).catch((error) => {
    const mended = withMissingPow(error, source);
    if (mended) return compileWith(nvrtc, mended, capability);
    throw withAdvice(error, source, nvrtc.isSimulator ? undefined : nvrtc);
  });
}

/**
 * The host's compiler accepts some source that NVRTC refuses, such as a helper with no `__device__`. A header that is not
 * installed is no fault of the source, since the simulator has its own.
 */
async function checkWithRealNvrtc(source: KernelSource, capability: number): Promise<void> {
  const nvrtc = await findCheckingNvrtc();
  if (!nvrtc) return;
  await compileWith(nvrtc, source, capability).catch((error) => {
    if (hasCode(error, 'COMPILE_FAILED') && !error.message.includes('open source file')) throw error;
  });
}

export function compileForDevice(source: KernelSource, capability: number): Promise<Compiled> {
  return cached(`sm_${capability}`, source, async () => {
    const nvrtc = await findNvrtc();
    const compiled = await compileWith(nvrtc, source, capability);
    if (nvrtc.isSimulator) await checkWithRealNvrtc(source, capability);
    return compiled;
  });
}

/** Kernels with the same source share the result, so none of them unloads it: the garbage collector does. */
export function compileForHost(source: KernelSource): Promise<HostKernelInfo> {
  return cached('host', source, () =>
    addon.buildForHost(source).catch((error) => {
      throw withAdvice(error, source);
    }),
  );
}
