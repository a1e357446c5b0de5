import type { Loops, Relays, TaskKind } from './protocol.js';

/** Of the sections in which requests share the device with a bulk job. */
export interface SharingSizes {
  /** Whether the rows are too short for their figures to count. */
  readonly isBrief: boolean;
  /** Those that are timed in a row. */
  readonly requests: number;
  /** Each rate of requests, with the urgent SMs of the fixed splits that run at it. */
  readonly loads: readonly { readonly perSecond: number; readonly splits: readonly number[] }[];
  readonly warmUpRequests: number;
  /** In a process's first row, where V8 takes a few thousand requests to optimize their path. */
  readonly firstWarmUpRequests: number;
  readonly leadMs: number;
  /** For how long a bulk job is timed alone. */
  readonly aloneMs: number;
  /** For how long `colocate` may settle in each phase. */
  readonly settlingMs: number;
  readonly relays: Relays;
  readonly loops: Loops;
}

export interface Sizes {
  /** Those that are timed. */
  readonly rounds: number;
  readonly warmUpRounds: number;
  /** How often the contenders of a task-rate section take turns. */
  readonly passes: number;
  /** The warm-up of a round that holds its sequence only once: enough for replay to find and build it. */
  readonly learningRounds: number;
  /** The least in a round of a graph. */
  readonly roundTasks: number;
  /** About as many as a recording holds. */
  readonly unitTasks: number;
  readonly shortWaitTasks: number;
  readonly awaitedLaunches: number;
  readonly transferBytes: number;
  readonly streaming: {
    readonly memoryLimit: number;
    readonly chunks: number;
    readonly chunkBytes: number;
    readonly roundSweeps: number;
  };
  readonly pipelines: {
    readonly largeBytes: number;
    readonly smallBytes: number;
    /** Of the compute-bound kernel. */
    readonly iterations: number;
    readonly grid: number;
    /** Of the slowest cases. The others have a multiple. */
    readonly roundItems: number;
    readonly memoryItems: number;
  };
  readonly choice: {
    readonly sizes: readonly number[];
    /** One fills any partition, and the other is a single block. */
    readonly wide: TaskKind;
    readonly narrow: TaskKind;
    readonly roundTasks: number;
    readonly pacedLimit: number;
  };
  /** The units are those of an axis at 1×, and a multiple of 4. */
  readonly growth: { readonly units: number; readonly warmUpRounds: number };
  readonly paybackRounds: number;
  readonly metg: {
    readonly roundTasks: number;
    readonly geometry: { readonly grid: number; readonly block: number };
    /** Ascending, in iterations of the kernel's loop. */
    readonly lengths: readonly number[];
  };
  readonly plates: readonly { readonly size: number; readonly roundSteps: number }[];
  readonly vectors: { readonly bytes: number; readonly roundCalls: number };
  readonly fusion: Record<'large' | 'small', { readonly length: number; readonly roundCalls: number }> & {
    /** The longest wait for fusion to begin. */
    readonly fusingMs: number;
  };
  readonly poisson: {
    /** The goal is how many times the fastest peer's time the device loop may take. */
    readonly grids: readonly {
      readonly size: number;
      readonly roundIterations: number;
      readonly goal: number;
    }[];
    readonly checkIterations: number;
  };
  /** Timed requests, in the rows whose p99 is judged and in the others. */
  readonly models: { readonly requests: number; readonly fewRequests: number };
  readonly batching: {
    readonly callers: number;
    readonly maxBatch: number;
    readonly roundBatches: number;
    /** In a round with no batcher. */
    readonly unbatchedRequests: number;
    /** Timed, on each side. */
    readonly loneRequests: number;
  };
  readonly sharing: SharingSizes;
  /** Each size runs with each tile. */
  readonly cholesky: { readonly sizes: readonly number[]; readonly tiles: readonly number[] };
}

export const FULL_SIZES: Sizes = {
  rounds: 5,
  warmUpRounds: 3,
  passes: 3,
  learningRounds: 10,
  roundTasks: 8192,
  unitTasks: 1024,
  shortWaitTasks: 32,
  awaitedLaunches: 1000,
  transferBytes: 256 << 20,
  streaming: { memoryLimit: 1 << 30, chunks: 64, chunkBytes: 64 << 20, roundSweeps: 2 },
  // 1,056 blocks of 256 threads fill an H100 or H200 once.
  pipelines: {
    largeBytes: 64 << 20,
    smallBytes: 256 << 10,
    iterations: 180_000,
    grid: 1056,
    roundItems: 16,
    memoryItems: 400,
  },
  choice: {
    sizes: [16, 40],
    wide: { grid: 1056, block: 256, iterations: 5000 },
    narrow: { grid: 1, block: 128, iterations: 260_000 },
    roundTasks: 400,
    pacedLimit: 128,
  },
  growth: { units: 300, warmUpRounds: 2 },
  paybackRounds: 40,
  metg: {
    roundTasks: 512,
    // A block for each SM of an H100 or H200, with enough warps to keep its integer units busy.
    geometry: { grid: 132, block: 512 },
    lengths: [16, 32, 64, 128, 256, 512, 1024, 2048, 4096],
  },
  plates: [
    { size: 256, roundSteps: 1024 },
    { size: 4096, roundSteps: 128 },
  ],
  vectors: { bytes: 1 << 30, roundCalls: 32 },
  fusion: {
    large: { length: 1 << 26, roundCalls: 128 },
    small: { length: 1 << 14, roundCalls: 1024 },
    fusingMs: 3000,
  },
  poisson: {
    // A round ends well before convergence, while one iteration still changes x by more than rounding does.
    grids: [
      { size: 256, roundIterations: 256, goal: 1.15 },
      { size: 4096, roundIterations: 32, goal: 1.03 },
    ],
    checkIterations: 32,
  },
  models: { requests: 1000, fewRequests: 100 },
  batching: { callers: 256, maxBatch: 64, roundBatches: 80, unbatchedRequests: 768, loneRequests: 500 },
  sharing: {
    isBrief: false,
    requests: 1000,
    loads: [
      { perSecond: 20, splits: [32, 64] },
      { perSecond: 100, splits: [32, 64, 96] },
    ],
    warmUpRequests: 200,
    firstWarmUpRequests: 4000,
    leadMs: 500,
    aloneMs: 5000,
    settlingMs: 6000,
    relays: { model: 'relays', words: 4096, hiddenWords: 1 << 20, iterations: 800 },
    loops: { model: 'loops', length: 1 << 28, iterations: 64 },
  },
  cholesky: { sizes: [16384, 32768], tiles: [1024, 2048] },
};

export const BRIEF_SIZES: Sizes = {
  ...FULL_SIZES,
  sharing: {
    ...FULL_SIZES.sharing,
    isBrief: true,
    requests: 100,
    loads: [
      { perSecond: 100, splits: [32] },
      { perSecond: 200, splits: [32, 96] },
    ],
    warmUpRequests: 40,
    firstWarmUpRequests: 400,
    leadMs: 200,
    aloneMs: 500,
    settlingMs: 500,
  },
};

export const CHECK_SIZES: Sizes = {
  rounds: 1,
  warmUpRounds: 1,
  passes: 2,
  learningRounds: 10,
  roundTasks: 128,
  unitTasks: 64,
  shortWaitTasks: 32,
  awaitedLaunches: 16,
  transferBytes: 256 << 10,
  streaming: { memoryLimit: 256 << 10, chunks: 64, chunkBytes: 16 << 10, roundSweeps: 2 },
  pipelines: {
    largeBytes: 256 << 10,
    smallBytes: 4 << 10,
    iterations: 8,
    grid: 2,
    roundItems: 2,
    memoryItems: 2,
  },
  choice: {
    sizes: [16, 40],
    wide: { grid: 4, block: 32, iterations: 4 },
    narrow: { grid: 1, block: 32, iterations: 16 },
    roundTasks: 48,
    pacedLimit: 16,
  },
  growth: { units: 24, warmUpRounds: 0 },
  paybackRounds: 10,
  metg: { roundTasks: 64, geometry: { grid: 2, block: 64 }, lengths: [2, 4] },
  plates: [{ size: 32, roundSteps: 32 }],
  vectors: { bytes: 4 << 10, roundCalls: 2 },
  fusion: { large: { length: 2048, roundCalls: 1 }, small: { length: 512, roundCalls: 2 }, fusingMs: 0 },
  poisson: { grids: [{ size: 12, roundIterations: 4, goal: 1 }], checkIterations: 2 },
  models: { requests: 10, fewRequests: 10 },
  batching: { callers: 16, maxBatch: 4, roundBatches: 6, unbatchedRequests: 24, loneRequests: 4 },
  sharing: {
    isBrief: true,
    requests: 8,
    loads: [{ perSecond: 400, splits: [32] }],
    warmUpRequests: 4,
    firstWarmUpRequests: 4,
    leadMs: 1,
    aloneMs: 10,
    settlingMs: 10,
    relays: { model: 'relays', words: 16, hiddenWords: 256, iterations: 2 },
    loops: { model: 'loops', length: 1000, iterations: 2 },
  },
  cholesky: { sizes: [100], tiles: [24] },
};
