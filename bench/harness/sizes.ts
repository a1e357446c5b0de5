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
  readonly paybackRounds: number;
  readonly metg: {
    readonly roundTasks: number;
    readonly geometry: { readonly grid: number; readonly block: number };
    /** Ascending, in iterations of the kernel's loop. */
    readonly lengths: readonly number[];
  };
  readonly plates: readonly { readonly size: number; readonly roundSteps: number }[];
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
  paybackRounds: 10,
  metg: { roundTasks: 64, geometry: { grid: 2, block: 64 }, lengths: [2, 4] },
  plates: [{ size: 32, roundSteps: 32 }],
  cholesky: { sizes: [100], tiles: [24] },
};
