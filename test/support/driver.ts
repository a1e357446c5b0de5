// The driver as another library in the same process sees it: the same calls on the simulator and on a GPU.
import { fileURLToPath } from 'node:url';
import koffi from 'koffi';

export const isSimulated = process.env.EXECPLACE_DRIVER === 'simulator';

export const driverPath = isSimulated
  ? fileURLToPath(new URL('../../build/Release/libexecplace_simulator.so', import.meta.url))
  : 'libcuda.so.1';

/** The CUDA version that the simulator stands for. A real driver is taken to be as new as its default. */
export const cudaVersion = Number((isSimulated && process.env.EXECPLACE_SIMULATOR_CUDA) || 13);
export const hasPartitions = cudaVersion >= 12.4;

let library: ReturnType<typeof koffi.load>;

function bind(name, result, parameters) {
  let bound: (...values: unknown[]) => unknown;
  return (...values) => {
    library ??= koffi.load(driverPath);
    bound ??= library.func(name, result, parameters);
    return bound(...values);
  };
}

/** One letter for each parameter: a 64-bit value, an int, a pointer, or the output, which is returned. */
export function call(name, letters) {
  const types = { w: 'uint64_t', i: 'int', p: 'void*', o: 'void*' };
  const bound = bind(
    name,
    'int',
    [...letters].map((letter) => types[letter]),
  );
  return (...values) => {
    const output = new BigUint64Array(1);
    const result = bound(...[...letters].map((letter) => (letter === 'o' ? output : values.shift())));
    if (result !== 0) throw new Error(`${name} gave ${result}`);
    return output[0];
  };
}

const streamContext = call('cuStreamGetCtx', 'wo');
const streamGreenContext = call('cuStreamGetGreenCtx', 'wo');

export const cu = {
  init: call('cuInit', 'i'),
  createContext: call('cuCtxCreate_v2', 'oii'),
  destroyContext: call('cuCtxDestroy_v2', 'w'),
  push: call('cuCtxPushCurrent_v2', 'w'),
  pop: call('cuCtxPopCurrent_v2', 'o'),
  current: call('cuCtxGetCurrent', 'o'),
  contextId: call('cuCtxGetId', 'wo'),
  deviceResource: call('cuDeviceGetDevResource', 'ipi'),
  split: call('cuDevSmResourceSplitByCount', 'ppppii'),
  describe: call('cuDevResourceGenerateDesc', 'opi'),
  createGreen: call('cuGreenCtxCreate', 'owii'),
  destroyGreen: call(hasPartitions ? 'cuGreenCtxDestroy' : 'cuCtxDestroy_v2', 'w'),
  convertGreen: call('cuCtxFromGreenCtx', 'ow'),
  primaryState: call('cuDevicePrimaryCtxGetState', 'ipo'),
  createStream: call('cuStreamCreate', 'oi'),
  destroyStream: call('cuStreamDestroy_v2', 'w'),
  queryStream: bind('cuStreamQuery', 'int', ['uint64_t']),
  beginCapture: call('cuStreamBeginCapture_v2', 'wi'),
  endCapture: call('cuStreamEndCapture', 'wo'),
  destroyGraph: call('cuGraphDestroy', 'w'),
  /** Before CUDA 13.0, `cuStreamGetCtx` refuses a stream from `cuGreenCtxStreamCreate`. */
  streamContext(stream) {
    const green = cudaVersion < 13 && streamGreenContext(stream);
    return green ? cu.convertGreen(green) : streamContext(stream);
  },
  streamPriority: call('cuStreamGetPriority', 'wo'),
  allocate: call('cuMemAlloc_v2', 'ow'),
  allocateManaged: call('cuMemAllocManaged', 'owi'),
  allocatePinned: call('cuMemHostAlloc', 'owi'),
  freeBytes: () => call('cuMemGetInfo_v2', 'op')(new BigUint64Array(1)),
  free: call('cuMemFree_v2', 'w'),
  freePinned: call('cuMemFreeHost', 'w'),
  register: call('cuMemHostRegister_v2', 'wwi'),
  unregister: call('cuMemHostUnregister', 'w'),
  upload: call('cuMemcpyHtoD_v2', 'wpw'),
  download: call('cuMemcpyDtoH_v2', 'pww'),
  copyAsync: call('cuMemcpyAsync', 'wwww'),
  setAsync: call('cuMemsetD32Async', 'wiww'),
  synchronize: call('cuStreamSynchronize', 'w'),
  launchKernel: call('cuLaunchKernel', 'wiiiiiiiwpp'),
};

export const simulator = {
  fail: bind('execplaceSimulatorFail', 'void', ['str', 'int', 'int']),
  ignoreWaits: bind('execplaceSimulatorIgnoreWaits', 'void', ['int']),
  ignoreEdges: bind('execplaceSimulatorIgnoreEdges', 'void', ['int']),
  calls: bind('execplaceSimulatorCalls', 'int64_t', ['str']),
  live: bind('execplaceSimulatorLive', 'int64_t', ['str']),
  takeViolations: bind('execplaceSimulatorTakeViolations', 'str', []),
};

/** A context of another library's, not current. */
export function foreignContext(device = 0) {
  cu.init(0);
  cu.createContext(0, device);
  return cu.pop();
}

/** A green context of another library's. */
export function foreignGreenContext(smCount) {
  if (!hasPartitions) return foreignContext();
  const [whole, part] = [new BigUint64Array(18), new BigUint64Array(18)];
  cu.init(0);
  cu.deviceResource(0, whole, 1);
  cu.split(part, Uint32Array.of(1), whole, null, 0, smCount);
  return cu.createGreen(cu.describe(part, 1), 0, 1);
}

/** The simulator's live handles of each kind. */
export function census() {
  const kinds = [
    'greenContexts',
    'streams',
    'events',
    'libraries',
    'allocations',
    'pinnedRanges',
    'graphs',
    'graphExecs',
  ];
  return kinds.map((kind) => [kind, simulator.live(kind)]);
}

export async function callsDuring(names, action) {
  const before = names.map((name) => simulator.calls(name));
  await action();
  return names.map((name, index) => simulator.calls(name) - before[index]);
}
