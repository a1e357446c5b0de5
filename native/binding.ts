// The addon's entry points. They trust their arguments: TypeScript validates, C++ owns.

// Every entry point's declarations reach this file, so these spare users any setting of `lib` and `types`.
/// <reference lib="es2022.error" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
/// <reference types="node" preserve="true" />
import { isMainThread } from 'node:worker_threads';
import type { Geometry } from './commands.js';
import { ExecPlaceError } from './errors.js';
import { loadAddon } from './loading.js';

declare const refersTo: unique symbol;

/** One reference to a native object. `dispose` gives it up; so, failing that, does the garbage collector. */
export interface Handle<Kind extends string = string> {
  readonly [refersTo]: Kind;
}

export interface ContextInfo {
  readonly handle: Handle<'context'>;
  readonly address: bigint;
  /** Unlike the address, never used again for another context. */
  readonly id: bigint;
  readonly kind: 'device' | 'green' | 'context';
  readonly device: number;
  readonly smCount: number;
  readonly maxUrgency: number;
}

/** Versions, NVRTC's too, are as CUDA writes them: 12040 for 12.4. */
export interface DriverDescription {
  readonly version: number;
  readonly isSimulator: boolean;
  /** The version that brought each. */
  readonly missingCalls: Readonly<Record<string, number>>;
}

/** The most that each part of a geometry may be. */
export interface LaunchLimits extends Geometry {
  /** In one block. */
  readonly threads: number;
}

export interface DeviceLimits extends LaunchLimits {
  readonly capability: number;
  readonly totalBytes: number;
  /** Whether its kernels can use memory that was pinned after its allocation, at the host's own addresses. */
  readonly reachesHost: boolean;
}

export interface StreamInfo {
  readonly handle: Handle<'stream'>;
  readonly address: bigint;
}

export interface SlabInfo {
  readonly handle: Handle<'slab'>;
  readonly address: number;
  /** What commands call the slab. */
  readonly id: number;
}

export interface MemoryDescription {
  readonly type: 'device' | 'pinned' | 'managed' | 'non-cuda';
  readonly device: number;
  /** The bytes from the address to the end of its allocation. */
  readonly room: number;
}

export interface GraphInfo {
  readonly handle: Handle<'graph'>;
  /** What commands call the graph. */
  readonly id: number;
}

export interface KernelSource {
  readonly text: string;
  readonly name: string;
  readonly options: readonly string[];
  readonly headers: readonly (readonly [name: string, text: string])[];
}

export interface Compiled {
  /** A virtual architecture has none, and then this is the PTX too. */
  readonly cubin: Uint8Array;
  readonly ptx: string;
  readonly loweredName: string;
}

export interface FunctionInfo {
  readonly address: number;
  readonly maxThreads: number;
  readonly maxSharedBytes: number;
  readonly parameterSizes?: readonly number[];
}

export interface HostKernelInfo {
  readonly handle: Handle<'host kernel'>;
  readonly parameterSizes: readonly number[];
}

type Lanes = Handle<'lanes'>;

interface Addon {
  setErrorClass(errorClass: typeof ExecPlaceError): void;
  prepareForExit(): void;
  /** Gives the references up in order, off this thread, since a destructor may wait for the device. */
  dispose(handles: readonly Handle[]): Promise<void>;
  /** The same at once, for references that are not the last, or whose destructors never wait. */
  drop(handles: readonly Handle[]): void;
  /** Resolves once all that finalizers and ended Workers have given up so far is destroyed. */
  finishCleanups(): Promise<void>;

  describeDriver(): DriverDescription;
  nvrtcVersion(): number;
  deviceName(device: number): string;

  deviceCount(): number;
  deviceLimits(device: number): DeviceLimits;
  primaryContext(device: number): ContextInfo;
  borrowContext(address: bigint): ContextInfo;
  borrowGreenContext(address: bigint): ContextInfo;
  grantedSms(context: Handle<'context'>, request: number): number;
  /** A size of 0 stands for the rest. */
  split(context: Handle<'context'>, sizes: Uint32Array, overlap: boolean): Promise<ContextInfo[]>;
  activate<Result>(context: Handle<'context'>, body: () => Result): Result;
  /** Throws `DEVICE_FAULT` if a kernel has faulted. */
  checkHealth(context: Handle<'context'>): void;
  /** Keeps lanes and Python out of a green context, from `acquired` until the handle is dropped. */
  reserve(context: Handle<'context'>): { handle: Handle<'reservation'>; acquired: Promise<unknown> };
  createStream(context: Handle<'context'>, urgency: number): StreamInfo;
  claimQueues(context: Handle<'context'>, forCopies: boolean): Handle<'queue claim'>;
  queueShare(claim: Handle<'queue claim'>): number;
  /** In both, the handles 0, 1 and 2 name default streams of `device`. */
  deviceOfStream(stream: bigint, device: number): number;
  orderStreams(earlier: bigint, later: bigint, device: number): void;
  pickedStreams(context: Handle<'context'>): Handle<'picked streams'>;
  pickStream(streams: Handle<'picked streams'>, priority: number): bigint;
  awaitPicked(streams: Handle<'picked streams'>): Promise<void>;

  allocateHost(bytes: number): SlabInfo;
  allocateDevice(bytes: number, device: number, managed: boolean): SlabInfo;
  borrowMemory(address: number, owner: Handle | undefined): SlabInfo;
  freeSlabs(slabs: readonly Handle<'slab'>[]): Promise<void>;
  adjustExternalMemory(change: number): void;
  view(slab: Handle<'slab'>, address: number, bytes: number): ArrayBuffer;
  copyIn(address: number, from: NodeJS.TypedArray): void;
  copyOut(address: number, to: NodeJS.TypedArray): void;
  /** The same on another thread. The caller keeps the array alive until then, and out of everyone else's reach. */
  copyOutLater(slab: Handle<'slab'>, address: number, to: NodeJS.TypedArray): Promise<void>;
  fillHost(address: number, bytes: number, low: number, high: number): void;
  describeMemory(what: bigint | Uint8Array): MemoryDescription;
  isMapped(address: number, bytes: number): boolean;

  compile(source: KernelSource, capability: number): Promise<Compiled>;
  openLibrary(image: Uint8Array, name: string): Promise<Handle<'library'>>;
  loadFunction(library: Handle<'library'>, context: Handle<'context'>): Promise<FunctionInfo>;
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
  buildGraph(description: Int32Array, resources: readonly Handle[], isLoop?: boolean): GraphInfo;
  graphState(graph: Handle<'graph'>): 'building' | 'built' | 'failed';
  awaitGraph(graph: Handle<'graph'>): Promise<void>;
  capture(stream: Handle<'stream'>, enqueue: () => void): Handle<'capture'>;

  openLanes(onProgress: () => void): Lanes;
  closeLanes(lanes: Lanes): void;
  openLane(lanes: Lanes, lane: number, context: Handle<'context'>): void;
  closeLane(lanes: Lanes, lane: number): Promise<void>;
  wakeLane(lanes: Lanes, lane: number): void;
  /** Returns what wait commands call the timeline. */
  bindTimeline(lanes: Lanes, timeline: number, lane: number, stream: Handle<'stream'>): number;
  enqueue(lanes: Lanes, timeline: number, words: Int32Array, length: number): void;
  handBack(lanes: Lanes, timeline: number): void;
  /** That of the timeline's oldest call whose reply is not taken, once it shows as handed over. */
  takeReply(lanes: Lanes, timeline: number): string;
  /** Has `onProgress` called once the timeline has completed this position. Errors and hand-overs always call it. */
  wakeAt(lanes: Lanes, timeline: number, position: number): void;
  /** While it is muted nothing calls `onProgress`, so read the progress once more afterwards. */
  mute(lanes: Lanes, isMuted: boolean): void;
  /** Writes each timeline's completed and handed-over positions. False if there is an error to take first. */
  readProgress(lanes: Lanes, progress: Float64Array): boolean;
  /** A position, a start and an end for each timed operation that is newly over. Times are ms of the steady clock. */
  takeIntervals(lanes: Lanes, timeline: number): Float64Array;
  takeError(lanes: Lanes): ExecPlaceError;
  /** Calls nest. */
  keepAlive(on: boolean): void;

  /** Whether a tool listens to NVTX. The first call loads it. */
  hasProfiler(): boolean;
  pushRange(name: string): void;
  popRange(): void;
  startRange(name: string): bigint;
  endRange(range: bigint): void;

  /** The address of `execplace_get_api`. */
  readonly cEntry: bigint;
  /** What call commands name to have a C body run. */
  readonly cCallee: number;
  callBodyNow(request: Uint8Array, context: Handle<'context'>, stream: bigint): string;
  callBodyOnHost(request: Uint8Array, slabs: readonly Handle<'slab'>[]): Promise<string>;

  /** Gives the executable of the interpreter that runs, which may have been started earlier. */
  startPython(executable: string, library: string, bridgeFolder: string): Promise<string>;
  /** A Python thread. Call commands name it by `id`. */
  openChannel(): { readonly handle: Handle<'channel'>; readonly id: number };
  closeChannel(channel: Handle<'channel'>): Promise<unknown>;
  /** Gives the reply. Without a channel, it is Python's main thread that is asked. */
  ask(request: string, channel?: Handle<'channel'>): Promise<string>;
  postWhenDropped(request: string): Handle<'request'>;
  /** Python must be sent the id, and releases it. `ended` does not keep the process alive. */
  claim(slab: Handle<'slab'>): { readonly id: number; readonly ended: Promise<unknown> };
}

export const addon: Addon = loadAddon<Addon>();
addon.setErrorClass(ExecPlaceError);
if (isMainThread) process.once('exit', addon.prepareForExit);
