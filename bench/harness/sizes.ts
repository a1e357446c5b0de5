import type { TaskKind } from './protocol.js';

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
  readonly poisson: {
    /** The goal is how many times as fast as the fastest peer the device loop should be. */
    readonly grids: readonly {
      readonly size: number;
      readonly roundIterations: number;
      readonly goal: number;
    }[];
    readonly checkIterations: number;
  };
  /** Timed requests, in the rows whose p99 is judged and in the others. */
  readonly models: { readonly requests: number; readonly fewRequests: number };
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
  poisson: {
    // A round ends well before convergence, while one iteration still changes x by more than rounding does.
    grids: [
      { size: 256, roundIterations: 256, goal: 3 },
      { size: 4096, roundIterations: 32, goal: 1 },
    ],
    checkIterations: 32,
  },
  models: { requests: 1000, fewRequests: 100 },
  cholesky: { sizes: [16384, 32768], tiles: [1024, 2048] },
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
  poisson: { grids: [{ size: 12, roundIterations: 4, goal: 1 }], checkIterations: 2 },
  models: { requests: 10, fewRequests: 10 },
  cholesky: { sizes: [100], tiles: [24] },
};
