// The addon's entry points. They trust their arguments: TypeScript validates, C++ owns.

// The declarations of every package entry point import this file, so these references spare users from setting `lib`
// and `types`.
/// <reference lib="es2022.error" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
/// <reference types="node" preserve="true" />
import type { Dimensions } from './commands.js';
import { ExecPlaceError } from './errors.js';
import { loadAddon, onProcessExit } from './loading.js';

declare const refersTo: unique symbol;

/** One reference to a native object. `dispose` or `drop` releases it, or else the garbage collector does. */
export interface Handle<Kind extends string = string> {
  readonly [refersTo]: Kind;
}

export interface ContextInfo {
  readonly handle: Handle<'context'>;
  readonly address: bigint;
  /** Unique to this context, whereas a later context may get the same address. */
  readonly id: bigint;
  readonly kind: 'device' | 'green' | 'context';
  readonly device: number;
  readonly smCount: number;
  /** The highest urgency of its streams. Urgency is CUDA's stream priority negated: from 0 up, and higher wins. */
  readonly maxUrgency: number;
}

/** Version numbers, here and for NVRTC, are in CUDA's format: 12040 for 12.4. */
export interface DriverDescription {
  readonly version: number;
  readonly isSimulator: boolean;
  /** How many hardware queues a context has for compute. */
  readonly queues: number;
  /** The driver calls that this driver lacks, each with the CUDA version that introduced it. */
  readonly missingCalls: Readonly<Record<string, number>>;
}

/** The maximum of each of a launch's dimensions. */
export interface LaunchLimits extends Dimensions {
  /** The maximum number of threads in one block. */
  readonly threads: number;
}

export interface DeviceLimits extends LaunchLimits {
  readonly capability: number;
  readonly totalBytes: number;
  /** Whether kernels can access memory pinned by `cuMemHostRegister` through its host address. */
  readonly reachesHost: boolean;
}

export interface StreamInfo {
  readonly handle: Handle<'stream'>;
  readonly address: bigint;
}

export interface SlabInfo {
  readonly handle: Handle<'slab'>;
  readonly address: number;
  /** The number by which commands refer to the slab. */
  readonly id: number;
}

/** There is no such memory to be had. That is routine while data is being evicted, so it is no error. */
export interface Refusal {
  readonly reason: string;
}

export interface MemoryDescription {
  readonly type: 'device' | 'pinned' | 'managed' | 'non-cuda';
  readonly device: number;
  /** The bytes from the address to the end of its allocation. */
  readonly room: number;
}

export interface GraphInfo {
  readonly handle: Handle<'graph'>;
  /** The number by which commands refer to the graph. */
  readonly id: number;
}

export interface KernelSource {
  readonly text: string;
  /** Empty for a module, which wants all of its kernels. */
  readonly name: string;
  readonly options: readonly string[];
  readonly headers: readonly (readonly [name: string, text: string])[];
}

export interface NvrtcInfo {
  readonly handle: Handle<'nvrtc'>;
  readonly version: number;
  /** If so, it builds with the host's compiler, and has headers of its own. */
  readonly isSimulator: boolean;
  /** The library's file, with links resolved. */
  readonly path: string;
}

export interface Compiled {
  /** The image to load. A virtual architecture gives no cubin, and then this holds the PTX. */
  readonly cubin: Uint8Array;
  readonly ptx: string;
  readonly loweredName: string;
}

export interface SourceName {
  /** With namespaces and template arguments. */
  readonly name: string;
  /** In parentheses. Empty for a variable and for an `extern "C"` kernel. */
  readonly parameters: string;
}

export interface FunctionInfo {
  /** It keeps its library loaded. */
  readonly handle: Handle<'function'>;
  readonly address: number;
  readonly maxThreads: number;
  readonly maxSharedBytes: number;
  readonly parameterSizes?: readonly number[];
}

export interface HostKernelInfo {
  readonly handle: Handle<'host kernel'>;
  readonly parameterSizes: readonly number[];
  /** Only its declaration. */
  readonly ptx: string;
}

type Lanes = Handle<'lanes'>;

export interface MemoryRange {
  readonly address: number;
  readonly bytes: number;
  readonly isWritable: boolean;
}

export interface StrayAccess {
  readonly address: number;
  readonly bytes: number;
  readonly isWrite: boolean;
}

interface Addon {
  setErrorClass(errorClass: typeof ExecPlaceError): void;
  prepareForExit(): void;
  /** Has the kernel kill this process when the thread that started it ends. It does nothing if that has ended already. */
  dieWithParent(): void;
  /** Releases the references in order on a background thread, since a destructor may wait for the device. */
  dispose(handles: readonly Handle[]): Promise<void>;
  /** Releases the references on this thread. Only for those that are not the last, or whose destructors never wait. */
  drop(handles: readonly Handle[]): void;
  /** Resolves once everything that finalizers and ended Workers have released so far is destroyed. */
  finishCleanups(): Promise<void>;

  describeDriver(): DriverDescription;
  deviceName(device: number): string;

  deviceCount(): number;
  deviceLimits(device: number): DeviceLimits;
  primaryContext(device: number): ContextInfo;
  borrowContext(address: bigint): ContextInfo;
  borrowGreenContext(address: bigint): ContextInfo;
  grantedSms(context: Handle<'context'>, request: number): number;
  /** Makes one green context for each SM count. A size of 0 stands for the SMs that the others leave. */
  split(context: Handle<'context'>, sizes: Uint32Array, overlap: boolean): Promise<ContextInfo[]>;
  activate<Result>(context: Handle<'context'>, body: () => Result): Result;
  /** Throws `DEVICE_FAULT` if a kernel has faulted. */
  checkHealth(context: Handle<'context'>): void;
  /**
   * Keeps lanes and Python threads from making a green context current, from `acquired` until the handle is dropped.
   */
  reserve(context: Handle<'context'>): { handle: Handle<'reservation'>; acquired: Promise<unknown> };
  createStream(context: Handle<'context'>, urgency: number): StreamInfo;
  /** Claims an equal share of the context's hardware queues, for compute or for copies, until the handle is dropped. */
  claimQueues(context: Handle<'context'>, forCopies: boolean): Handle<'queue claim'>;
  /** How many queues the claim has now, or `Infinity` if it is the only one. The number changes as other claims come and go. */
  queueShare(claim: Handle<'queue claim'>): number;
  /** Here and in `orderStreams`, the stream handles 0, 1 and 2 name default streams of `device`. */
  deviceOfStream(stream: bigint, device: number): number;
  orderStreams(earlier: bigint, later: bigint, device: number): void;
  /** The streams that `pickStream` hands out round-robin to users. No scheduler uses them. */
  pickedStreams(context: Handle<'context'>): Handle<'picked streams'>;
  pickStream(streams: Handle<'picked streams'>, priority: number): bigint;
  awaitPicked(streams: Handle<'picked streams'>): Promise<void>;

  allocateHost(bytes: number): SlabInfo | Refusal;
  allocateDevice(bytes: number, device: number, managed: boolean): SlabInfo | Refusal;
  /** Wraps another library's memory as a slab, which keeps `owner` alive. */
  borrowMemory(address: number, owner: Handle | undefined): SlabInfo;
  freeSlabs(slabs: readonly Handle<'slab'>[]): Promise<void>;
  adjustExternalMemory(change: number): void;
  view(slab: Handle<'slab'>, address: number, bytes: number): ArrayBuffer;
  copyIn(address: number, from: NodeJS.TypedArray): void;
  copyOut(address: number, to: NodeJS.TypedArray): void;
  /**
   * `copyOut` on a background thread. Until it resolves, the caller keeps the array alive and lets nothing else use it.
   */
  copyOutLater(slab: Handle<'slab'>, address: number, to: NodeJS.TypedArray): Promise<void>;
  /** Each fill is four numbers: an address, a length in bytes, and the two words of its pattern. */
  fillHost(fills: Float64Array): void;
  /** The same on another thread, which holds the slabs meanwhile. */
  fillHostLater(fills: Float64Array, slabs: readonly Handle<'slab'>[]): Promise<void>;
  describeMemory(what: bigint | Uint8Array): MemoryDescription;
  isMapped(address: number, bytes: number): boolean;

  /** `file` is a path, or a name for the loader to find. Without one, it opens the simulator's NVRTC. */
  openNvrtc(file?: string): Promise<NvrtcInfo>;
  /** Headers are sought in `systemFolders`, which are real paths, after the folders of the source's options. */
  compile(
    nvrtc: Handle<'nvrtc'>,
    source: KernelSource,
    capability: number,
    systemFolders: readonly string[],
  ): Promise<Compiled>;
  sourceNameOf(symbol: string): SourceName;
  /** The driver is given the image at the library's first use. */
  newLibrary(image: Uint8Array): Handle<'library'>;
  /** Rejects unless the image is valid and has the kernel. It needs no context. */
  findKernel(library: Handle<'library'>, symbol: string): Promise<void>;
  /** The address of the context's copy. */
  findVariable(library: Handle<'library'>, symbol: string, context: Handle<'context'>): number;
  loadFunction(library: Handle<'library'>, symbol: string, context: Handle<'context'>): Promise<FunctionInfo>;
  /** `loadFunction` on this thread. */
  loadFunctionNow(library: Handle<'library'>, symbol: string, context: Handle<'context'>): FunctionInfo;
  /** Whether any lane of the process has work on the device that can run, apart from work of the lowest rank. */
  hasDemand(device: number): boolean;
  /** How many blocks of a loaded function one SM holds at once. */
  blocksPerSm(context: Handle<'context'>, address: number, threads: number, sharedBytes: number): number;
  buildForHost(source: KernelSource): Promise<HostKernelInfo>;
  runOnHost(
    kernel: Handle<'host kernel'>,
    launch: Int32Array,
    slabs: readonly Handle<'slab'>[],
  ): Promise<void>;

  /**
   * Starts building. The first resource is the context of the lane that will launch the graph.
   *
   * In a loop, node 0 runs once, and the others repeat after it while the condition is not zero. All have one context,
   * and none names node 0 as a predecessor. The first node and the last are kernels that must set the condition: its
   * handle replaces their first argument, of 64 bits. A loop is launched only once built, and with no new arguments.
   */
  buildGraph(
    description: Int32Array,
    resources: readonly Handle[],
    shape: 'whole' | 'loop' | 'cut',
  ): GraphInfo;
  graphState(graph: Handle<'graph'>): 'building' | 'built' | 'failed';
  awaitGraph(graph: Handle<'graph'>): Promise<void>;
  capture(stream: Handle<'stream'>, enqueue: () => void): Handle<'capture'>;

  /** Makes one scheduler's set of lanes, empty at first. `onProgress` is called on the event loop. */
  openLanes(onProgress: () => void): Lanes;
  closeLanes(lanes: Lanes): void;
  /** The lane may use that many of the process's helper threads. */
  openLane(lanes: Lanes, lane: number, context: Handle<'context'>, mostHelpers: number): void;
  closeLane(lanes: Lanes, lane: number): Promise<void>;
  wakeLane(lanes: Lanes, lane: number): void;
  /** Attaches a stream timeline to a stream on a lane. Returns the number by which wait commands refer to it. */
  bindTimeline(
    lanes: Lanes,
    timeline: number,
    lane: number,
    stream: Handle<'stream'>,
    rank: number,
    isPreemptible: boolean,
  ): number;
  enqueue(lanes: Lanes, timeline: number, words: Int32Array, length: number): void;
  /** Up to this position, only work of a still higher rank holds a preemptible timeline. The rank is at least 0. */
  expedite(lanes: Lanes, timeline: number, position: number, rank: number): void;
  /** Until the next call, only work of a still higher rank holds any of the preemptible timelines. */
  setLeastRank(lanes: Lanes, rank: number): void;
  countHolds(lanes: Lanes): number;
  /** For tests: how long a slice takes, and the share of the time that held streams keep, in the whole process. */
  setSlicing(micros: number, leastShare: number): void;
  /** Gives a stream back to its lane after a hand-over. */
  handBack(lanes: Lanes, timeline: number): void;
  /**
   * Takes the timeline's oldest reply from a C or Python body. Call it only once that call's position shows as handed
   * over.
   */
  takeReply(lanes: Lanes, timeline: number): string;
  /** Has `onProgress` called once the timeline has completed this position. Errors and hand-overs always call it. */
  wakeAt(lanes: Lanes, timeline: number, position: number): void;
  /** While muted, the lanes do not call `onProgress`. So read the progress once more after unmuting. */
  mute(lanes: Lanes, isMuted: boolean): void;
  /** Writes each timeline's completed and handed-over positions. Returns false if `takeError` must be called first. */
  readProgress(lanes: Lanes, progress: Float64Array): boolean;
  /**
   * Returns a position, a start and an end for each timed operation that has finished since the last call. Times are in
   * milliseconds on the steady clock.
   */
  takeIntervals(lanes: Lanes, timeline: number): Float64Array;
  takeError(lanes: Lanes): ExecPlaceError;
  /** Has the lanes skip whatever they have been sent so far and have not passed to the driver. */
  skipUnissued(lanes: Lanes): void;
  /** Keeps the process alive until each call with `true` has been matched by one with `false`. */
  keepAlive(on: boolean): void;

  /** These two are for the simulator only. See `simulator/controls.h`. */
  confine(stream: bigint, ranges: readonly MemoryRange[]): number;
  endConfinement(id: number): StrayAccess | undefined;

  /** Whether a profiler is attached through NVTX. The first call loads the profiler's library. */
  hasProfiler(): boolean;
  pushRange(name: string): void;
  popRange(): void;
  startRange(name: string): bigint;
  endRange(range: bigint): void;

  /** The address of `execplace_get_api`. */
  readonly cEntry: bigint;
  /** The callee that a call command names to run a C body. */
  readonly cCallee: number;
  callBodyNow(request: Uint8Array, context: Handle<'context'>, stream: bigint): string;
  callBodyOnHost(request: Uint8Array, slabs: readonly Handle<'slab'>[]): Promise<string>;

  /** Starts the interpreter unless it is already running, and gives the executable of the one that runs. */
  startPython(executable: string, library: string, bridgeFolder: string): Promise<string>;
  /** Starts a Python thread with its own queue of requests. Call commands name it as their callee by `id`. */
  openChannel(): { readonly handle: Handle<'channel'>; readonly id: number };
  closeChannel(channel: Handle<'channel'>): Promise<unknown>;
  /**
   * Sends a request to the channel's thread, or without a channel to Python's main thread, and gives the reply. With a
   * stream, that stream's context is current meanwhile.
   */
  ask(request: string, channel?: Handle<'channel'>, stream?: Handle<'stream'>): Promise<string>;
  /** How many of `ask`'s requests the main thread has served, for all Workers. */
  countMainRequests(): number;
  /** Takes over the capture whose address Python has replied with. */
  adoptCapture(address: number): Handle<'capture'>;
  /** Sends the request to Python's main thread when the returned handle is released. */
  postWhenDropped(request: string): Handle<'request'>;
  /**
   * Holds the slab for Python. The caller must send `id` to Python, which releases the claim. `ended` resolves then,
   * and does not keep the process alive.
   */
  claim(slab: Handle<'slab'>): { readonly id: number; readonly ended: Promise<unknown> };
}

export const addon: Addon = loadAddon<Addon>();
addon.setErrorClass(ExecPlaceError);
onProcessExit(addon.prepareForExit);
