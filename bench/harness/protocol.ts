// Each system is a program of its own, so that none disturbs another and a crash or a hang loses only its
// own figures. A program reads a batch of jobs from its standard input, and prints one JSON sample a line.
import { json } from 'node:stream/consumers';
import type { ArrivalPlan } from '../../src/tools/lab/arrivals.js';
import type { Loop } from '../graphs/graph.js';
import type { Contender, ProgramName } from './contenders.js';

/** Steps of the heat equation between two square plates, with one wait a round. */
export interface Heat {
  readonly kind: 'heat';
  /** Cells along a side. The block's sides divide it. */
  readonly size: number;
  /** Of the sine mode that the plate starts with, in radians per cell. */
  readonly wavenumber: number;
  /** Even, so that every round ends on the first plate. */
  readonly roundSteps: number;
  readonly block: readonly [width: number, height: number];
  /** Whether execplace's step is a parallelFor, in place of a launch. */
  readonly isLoop?: boolean;
}

/** Gives two samples, NAME-upload and NAME-download. The program checks the bytes itself. */
export interface Transfers {
  readonly kind: 'transfers';
  readonly memory: 'pinned' | 'pageable';
  readonly bytes: number;
}

/** Sweeps over chunks that do not all fit on the device, with a launch for each that checks every word. */
export interface Streaming {
  readonly kind: 'streaming';
  readonly mode: 'read' | 'readWrite';
  readonly memoryLimit: number;
  readonly chunks: number;
  readonly chunkBytes: number;
  readonly roundSweeps: number;
}

/** A round factorizes the matrix of examples/cholesky/ once. Filling and checking it are not timed. */
export interface Factorization {
  readonly kind: 'cholesky';
  readonly size: number;
  readonly tile: number;
  /** Whether the critical path runs on streams of a higher priority. */
  readonly prioritized: boolean;
}

/** A framework adds 1 to each buffer in turn, with one small call. */
export interface Calls {
  readonly kind: 'calls';
  readonly framework: 'torch' | 'cupy';
  /** It divides `roundTasks`. */
  readonly buffers: number;
  readonly roundTasks: number;
  /** Whether the program waits for each call's work, or only at the end of a round. */
  readonly isAwaited: boolean;
  /** Whether execplace's body is captured. */
  readonly capture?: boolean;
}

/** A model of examples/urgent-model/, and how many texts or images it takes at once. */
export interface Inference {
  readonly model: 'bert' | 'resnet';
  readonly batch: number;
}

/** A job on the SMs that the requests' partition leaves. Every bulk job keeps two batches in flight. */
export interface Bulk extends Inference {
  readonly urgentSms: number;
}

/** A round is one request, from an ordinary host array to a new one. Its values are the errors of the models' outputs. */
export interface Requests extends Inference {
  readonly kind: 'requests';
  /** For each round, the milliseconds from the last answer to its request. */
  readonly pauses: readonly number[];
  /** Whether another Python thread runs a loop meanwhile. */
  readonly isGilBusy?: boolean;
  /** Without it, the requests have the whole device. */
  readonly bulk?: Bulk;
}

/**
 * Callers that each send BERT one text, await its answer, and send another. A round ends with its last answer. The value
 * is the greatest error of a text's answer. A peer has no callers: it is given whole batches.
 */
export interface Callers extends Inference {
  readonly kind: 'callers';
  readonly model: 'bert';
  /** At most five batches, so that no two have the same text at once. */
  readonly callers: number;
  /** Whether they share a batcher, with `batch` as its `maxBatch`. Otherwise each request is a task. */
  readonly isBatched: boolean;
  /** For a peer, five whole batches or more. */
  readonly roundRequests: number;
  /** For each round, the milliseconds before it. */
  readonly pauses?: readonly number[];
}

/** A request of four dependent launches of ours/relay.cu, from `words` to `hiddenWords` and back. */
export interface Relays {
  readonly model: 'relays';
  readonly words: number;
  /** A multiple of `words` and of 256. Each launch has as many threads. */
  readonly hiddenWords: number;
  /** Of the arithmetic in each thread. */
  readonly iterations: number;
}

/** A batch of two parallelFor loops over `length` words. Arithmetic limits the first, and memory the second. */
export interface Loops {
  readonly model: 'loops';
  readonly length: number;
  /** Of the arithmetic for each word. */
  readonly iterations: number;
}

export type Workload = Inference | Relays | Loops;

/** How requests and a bulk job share the device. The requests have the higher priority in each. */
export type Layout =
  { readonly kind: 'preemption' | 'priority' } | { readonly kind: 'split'; readonly urgentSms: number };

/** A round is a request, timed from its arrival. Its values are the errors of both sides' outputs. */
export interface Load {
  readonly kind: 'load';
  readonly layout: Layout;
  readonly urgent: Workload;
  /** Without it, the requests are alone. */
  readonly bulk?: Workload;
  /** Of the timed rounds. The warm-up's requests come with no pauses. */
  readonly arrivals: ArrivalPlan;
  /** The same arrivals for a peer, in milliseconds from the start. */
  readonly dueMs: readonly number[];
  /** For how long the bulk job runs alone between the warm-up and the arrivals. */
  readonly leadMs: number;
}

/** A bulk job with no requests beside it. Its one round lasts `roundMs`, after `leadMs` that are not timed. */
export interface BulkAlone {
  readonly kind: 'bulk';
  readonly bulk: Workload;
  readonly isPreemptible: boolean;
  readonly leadMs: number;
  readonly roundMs: number;
}

/** One rate of requests. `colocate` gets the settling arrivals first, and a fixed layout only the timed ones. */
export interface Phase {
  readonly settling: ArrivalPlan;
  readonly timed: ArrivalPlan;
}

/**
 * `colocate` under a load that is low, high and low, and then each of its layouts as a fixed one. A round is one of
 * its timed requests. The values are the greatest errors of both sides' outputs.
 */
export interface ChangingLoad {
  readonly kind: 'changing-load';
  readonly urgent: Workload;
  readonly bulk: Workload;
  readonly low: Phase;
  readonly high: Phase;
  /** The target is this many times the p99 of the requests alone at the high rate. */
  readonly targetFactor: number;
  /** Sent with no pauses, before the requests alone and before each fixed layout. */
  readonly warmUpRequests: readonly [alone: number, fixed: number];
  /** Whether only the last layout runs as a fixed one. */
  readonly isBrief: boolean;
  readonly leadMs: number;
}

/** Of a phase's timed requests. */
export interface PhaseFigures {
  readonly layout: string;
  readonly requestSeconds: readonly number[];
  readonly p99Ms: number;
  readonly bulkRate: number;
}

export interface ColocationFigures {
  readonly targetMs: number;
  /** Each has the layout at its end, and its length and the bulk job's items with the settling included. */
  readonly phases: readonly (PhaseFigures & {
    readonly load: 'low' | 'high';
    readonly seconds: number;
    readonly items: number;
  })[];
  readonly fixed: readonly Record<'low' | 'high', PhaseFigures>[];
}

/** A round runs a captured body on a partition, and on one of the remaining SMs. Its kernel notes where it runs. */
export interface Survey {
  readonly kind: 'survey';
  readonly urgentSms: number;
}

/** Items pass through one kernel: in a pipeline, or through one of its stages alone. */
export interface Flow {
  readonly kind: 'pipeline';
  readonly part: 'whole' | 'copy-in' | 'compute' | 'copy-out';
  /** From arrays to new ones, or to reused ones, or between host tasks that see pinned memory. */
  readonly route: 'arrays' | 'reused' | 'in place';
  readonly inBytes: number;
  readonly outBytes: number;
  /** Of the arithmetic in each of the kernel's threads. */
  readonly iterations: number;
  readonly grid: number;
  readonly roundItems: number;
  /** The counts of items at which memory is read, after a collection. */
  readonly footprintsAt?: readonly number[];
}

/** In bytes. */
export type Footprint = Record<'rss' | 'heapUsed' | 'arrayBuffers' | 'hostBytes' | 'deviceBytes', number>;

export interface TaskKind {
  readonly grid: number;
  readonly block: number;
  readonly iterations: number;
}

/** Independent tasks, about as many of each kind, on the partitions of one device. */
export interface Spread {
  readonly kind: 'choice';
  readonly rule: 'chosen' | 'in turn' | 'best fixed';
  /** In SMs. The rest are one more partition. */
  readonly sizes: readonly number[];
  readonly kinds: readonly TaskKind[];
  readonly roundTasks: number;
  /** Whether each task is submitted after a `ready()`, under `pacedLimit` as the `queueLimit`, or all at once. */
  readonly isPaced: boolean;
  readonly pacedLimit: number;
}

/** Of the peers' hand-written kernels. parallelFor and parallel_for choose their own. */
export interface SweepGeometry {
  readonly grid: number;
  readonly block: number;
}

/** y += factor x in float32, x · y in float64, or a copy of x to y. Element k of a sawtooth is k % period + 1. */
export interface Vectors {
  readonly kind: 'vectors';
  readonly operation: 'axpy' | 'dot' | 'copy';
  /** A multiple of 4. */
  readonly length: number;
  /** Of the sawtooths that the vectors start as. */
  readonly periods: readonly [x: number, y: number];
  readonly factor: number;
  readonly roundCalls: number;
  /** Read plus written. */
  readonly callBytes: number;
  readonly geometry: SweepGeometry;
}

/** A round is iterations of examples/conjugate-gradients/ from x = 0, with a tolerance of 0. Its start is not timed. */
export interface Poisson {
  readonly kind: 'poisson';
  /** Points along a side. Even. */
  readonly size: number;
  /** Of the sawtooth on the right-hand side. */
  readonly period: number;
  readonly roundIterations: number;
  /** A loop on the host tests the residual after this many. It is even, and divides `roundIterations`. */
  readonly checkIterations: number;
  readonly geometry: SweepGeometry;
}

/** One operation in float32, on an element and a constant. */
export interface Stage {
  readonly operation: 'multiply' | 'add' | 'maximum';
  readonly operand: number;
}

/**
 * A call takes x through the stages to y, and a round is many calls and one wait. y is zeroed before each round.
 * The values are its first period, and then 1 if all the rest repeats that.
 */
export interface Pointwise {
  readonly kind: 'pointwise';
  readonly stages: readonly Stage[];
  /** Whether the stages are one piece of code, in which a multiply and an add may contract. */
  readonly isJoined: boolean;
  readonly length: number;
  /** Of the sawtooth in x. It is less than `length`. */
  readonly period: number;
  readonly roundCalls: number;
  /** For how long execplace may repeat the stages before the first round, until they are fused. */
  readonly fusingMs: number;
}

export type Axis =
  | 'data'
  | 'tiles'
  | 'readers'
  | 'held'
  | 'scopes'
  | 'waits'
  | 'pending-waits'
  | 'adoptions'
  | 'accesses'
  | 'appends'
  | 'reading-appends'
  | 'copied-appends'
  | 'subtasks'
  | 'eviction';

/** Its busy time is CPU time. Its footprints are from before one more round, at its peak, and after it. */
export interface Growth {
  readonly kind: 'growth';
  readonly axis: Axis;
  readonly units: number;
  /** In a round. */
  readonly repeats: number;
}

export type Work =
  | Loop
  | Heat
  | Vectors
  | Poisson
  | Pointwise
  | Transfers
  | Streaming
  | Calls
  | Requests
  | Callers
  | Load
  | BulkAlone
  | ChangingLoad
  | Survey
  | Factorization
  | Flow
  | Spread
  | Growth;

export interface Case {
  /** One word. Within a section, one name means one case. */
  readonly name: string;
  /** Warm-up included. */
  readonly rounds: number;
  readonly warmUpRounds: number;
  readonly work: Work;
  /** The jobs of a group take turns, round by round. Only execplace's program does that. */
  readonly group?: string;
  /** Whether our scheduler's metrics are registered, and scraped in each round. */
  readonly isScraped?: boolean;
}

export interface Job extends Case {
  readonly contender: Contender;
}

/** What one process does. */
export interface Batch {
  readonly program: ProgramName;
  readonly jobs: readonly Job[];
  /** Added to its time limit. */
  readonly startUpSeconds?: number;
}

/** Times and counts have an entry for each round, warm-up included. A printed line starts with `contender`. */
export interface Sample {
  readonly contender: Contender;
  readonly name: string;
  readonly seconds: readonly number[];
  /** The part of each round for which the JavaScript thread was busy. */
  readonly busySeconds?: readonly number[];
  readonly replayedTasks?: readonly number[];
  readonly fusedTasks?: readonly number[];
  readonly copiedBytes?: readonly number[];
  readonly evictions?: readonly number[];
  /** By the scheduler, in all. */
  readonly bytesCopied?: number;
  /** After the last round: a loop's buffers, a grid's diagonal, a dot product, a residual, or tallies of work done. */
  readonly values?: readonly number[];
  readonly footprints?: readonly Footprint[] | undefined;
  /** The bulk job's images a second, or its batches of loops, during the timed rounds. */
  readonly bulkRate?: number | undefined;
  /** The share of the timed rounds' span in which no request was under way. */
  readonly idleShare?: number | undefined;
  readonly colocation?: ColocationFigures | undefined;
  /** For each partition of a survey, the `%smid`s that its kernel saw. */
  readonly sms?: readonly (readonly number[])[] | undefined;
  /** What the program found out in setting up, for the table. */
  readonly remark?: string | undefined;
}

/** What a sample's values must be. */
export interface Expectation {
  readonly values: Uint32Array | readonly number[];
  readonly tolerance: number;
}

export function readBatch(): Promise<Batch> {
  return json(process.stdin) as Promise<Batch>;
}

/** Resolves once the line has left the process, so that it survives a later crash. */
export function printSample({ contender, ...rest }: Sample): Promise<void> {
  const line = `${JSON.stringify({ contender, ...rest })}\n`;
  return new Promise((resolve, reject) => {
    process.stdout.write(line, (error) => (error ? reject(error) : resolve()));
  });
}
