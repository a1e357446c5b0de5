// The launch descriptor: what a GPU task enqueues, in a form that a CUDA graph can hold. Replay, recording and placement
// read it from a job's action, and know no action's class. All the jobs of an action share its descriptor, so it holds
// no data and no argument values: those are the job's.
import type { Handle, KernelSource, StreamInfo } from '../../native/binding.js';
import type { CommandWriter, Geometry } from '../../native/commands.js';
import type { OwnedResource, Tenant } from '../device/streams/place-runtime.js';
import type { Element } from './data/element-types.js';
import type { DataAccess } from './data/logical-data.js';

export type LaunchDescriptor = KernelLaunch | CopyLaunch | BodyLaunch | RemoteBodyLaunch;

interface Launch {
  /** The executor's name, or else the kernel's or the body's. */
  readonly name: string;
  readonly tenant: Tenant;
  readonly priority: number;
}

/** One kernel with one geometry. It becomes a kernel node. */
export interface KernelLaunch extends Launch {
  readonly kind: 'kernel';
  readonly kernel: LaunchedKernel;
  readonly geometry: Geometry;
  /** A hash that is equal for launches that one graph node can serve. */
  readonly fingerprint: number;
  /** How many of the program's tasks it stands for. That is more than one if loops were fused. */
  readonly tasks: number;
  /** Whether it has so many threads that it takes longer than a launch does. */
  readonly isLong: boolean;
  /** The length of its arguments in a command. */
  readonly argumentWords: number;
  /** Whether the kernel is loaded, and automatic replay may put the launch into a graph. */
  readonly isReplayable: boolean;
  /** The kernel in the tenant's context, once it is loaded. */
  readonly function: Handle<'function'> | undefined;

  /** Starts loading the kernel, or gives undefined if it is loaded. Ask again afterwards: that checks the geometry. */
  load(): Promise<unknown> | undefined;
  /** Writes the launch command. The kernel must be loaded, and the data among `args` must have its memory. */
  encode(args: readonly unknown[], commands: CommandWriter): void;
  /** Writes only the arguments, from `start` on, as a graph's launch takes them. */
  encodeArguments(args: readonly unknown[], words: Int32Array, start: number): void;
}

/** A copy from a job's first access to its second. It becomes a copy node. */
export interface CopyLaunch extends Launch {
  readonly kind: 'copy';
  /** Writes the command. The data must have its memory. */
  encode(declared: readonly DataAccess[], commands: CommandWriter): void;
}

/** A body whose work can be captured from its stream. It becomes a child graph. */
export interface BodyLaunch extends Launch {
  readonly kind: 'body';
  /** Calls the body now, and gives the graph of what it enqueues. The data must have its memory. */
  capture(declared: readonly DataAccess[], stream: StreamInfo): Handle<'capture'>;
}

/** A body that another thread captures, and whose graph needs memory of its own. It becomes a child graph. */
export interface RemoteBodyLaunch extends Launch {
  readonly kind: 'remote body';
  /** Stands for that memory. The nodes of a graph that share it run one after another. */
  readonly scratch: object;
  /**
   * The data must keep its memory. `owned` is what the whole graph closes after its last launch, by `scratch`, and this
   * adds to it.
   */
  capture(declared: readonly DataAccess[], owned: Map<object, OwnedResource>): Promise<CapturedBody>;
}

export interface CapturedBody {
  readonly capture: Handle<'capture'>;
  /** Called as each launch of its graph is planned, with that launch's stream. */
  readonly onLaunch?: (stream: bigint) => void;
}

/** What a descriptor tells of its `KernelCode`. */
export interface LaunchedKernel {
  readonly id: number;
  readonly name: string;
  readonly isOpen: boolean;
  /** Set if the kernel is that of one `parallelFor`. */
  readonly loop: LoopSpec | undefined;
  /** Whether that loop is plain, so that it may be fused. */
  readonly isFusible: boolean;
  /** Set if it is fused: the kernels of the loops that it stands for. */
  readonly stages: readonly LaunchedKernel[] | undefined;
  /** Whether it starts by waiting until the kernel before it has ended, and so may be launched earlier than that. */
  readonly awaitsPredecessor: boolean;
  checkOpen(): unknown;
}

/** All that the source of a `parallelFor`'s kernel is generated from. */
export interface LoopSpec {
  readonly body: string;
  /** The user's code at file scope, and the files that it or the body may include. */
  readonly preamble: string;
  readonly headers: KernelSource['headers'];
  /** How many indices it has. */
  readonly rank: number;
  readonly threads: number;
  readonly checksBounds: boolean;
  /** Whether offsets need 64 bits. */
  readonly isWide: boolean;
  /** Whether written memory has two names, so that the compiler may not reorder accesses. */
  readonly hasAliases: boolean;
  /** What each step is, if a preemptible stream may launch it in steps: some of the blocks, or one round of all of them. */
  readonly step: 'blocks' | 'round' | undefined;
  /** Whether it combines another loop's partial results. Its parameters are then the totals, followed by the partials. */
  readonly isFinish: boolean;
  readonly parameters: readonly LoopParameter[];
}

/** One named argument of a loop. A scalar with no element type is a `bool`. */
export type LoopParameter = { readonly name: string } & (
  | { readonly kind: 'data'; readonly element: Element; readonly writes: boolean; readonly rank: number }
  | { readonly kind: 'reduction'; readonly element: Element; readonly combine: string }
  | { readonly kind: 'scalar'; readonly element: Element | undefined }
  | { readonly kind: 'token' }
);
