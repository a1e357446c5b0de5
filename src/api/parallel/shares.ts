// How a loop is spread over places, and over each place's blocks. There are no driver calls here.
import { availableParallelism } from 'node:os';

/** The iterations that a thread starts together. */
export const RUN = 4;
/** As many blocks as an SM can hold at once. */
const RESIDENT_BLOCKS = 8;
const MOST_REDUCING_BLOCKS = 4 * RESIDENT_BLOCKS;
const BLOCKS_PER_CORE = 4;

/** A cyclic grid deals the rows this many times round. Each run is a launch, so finer shares cost more than they even out. */
export const CYCLIC_ROUNDS = 8;

export interface Run {
  /** The index of its weight. */
  readonly owner: number;
  readonly firstRow: number;
  readonly endRow: number;
}

/** Runs that cover the rows in order. None is empty, unless there are no rows: then there is one. */
export function deal(rows: number, weights: readonly number[], mostRounds: number): Run[] {
  const total = weights.reduce((a, b) => a + b);
  // With fewer rows to a round, rounding would leave the smallest place out.
  const rounds = Math.max(1, Math.min(mostRounds, Math.floor((rows * Math.min(...weights)) / total)));
  const runs: Run[] = [];
  let dealt = 0;
  for (let round = 0; round < rounds; round++) {
    for (const [owner, weight] of weights.entries()) {
      dealt += weight;
      const firstRow = runs.at(-1)?.endRow ?? 0;
      const endRow = Math.round(rows * (dealt / (total * rounds)));
      if (endRow > firstRow) runs.push({ owner, firstRow, endRow });
    }
  }
  return runs.length > 0 ? runs : [{ owner: 0, firstRow: 0, endRow: 0 }];
}

/** `smCount` is undefined for the host, where a block is one thread's run of iterations. */
export const threadsAt = (smCount: number | undefined): number => (smCount ? 256 : 1);

export interface Blocks {
  /** At least one, which gives an empty loop's reductions their identities. */
  readonly count: number;
  /** The iterations of each. */
  readonly each: number;
}

/**
 * Threads get more than one iteration only once the SMs are full, and then a run at most: many short blocks even out
 * the SMs' loads, and give urgent work its turns. Each block of a reduction leaves a result, so those are fewer.
 */
export function blocksFor(iterations: number, smCount: number | undefined, reduces: boolean): Blocks {
  const threads = threadsAt(smCount);
  const spreadOver = (blocks: number) => Math.max(1, Math.ceil(iterations / (blocks * threads)));
  let perThread = spreadOver(smCount ? smCount * RESIDENT_BLOCKS : availableParallelism() * BLOCKS_PER_CORE);
  if (smCount && perThread > RUN)
    perThread = RUN * spreadOver(RUN * (reduces ? smCount * MOST_REDUCING_BLOCKS : 2 ** 30));
  const each = perThread * threads;
  return { count: Math.max(1, Math.ceil(iterations / each)), each };
}
