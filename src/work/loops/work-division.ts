// How a `parallelFor` is divided among places, and among each launch's thread blocks. There are no driver calls here.
import { availableParallelism } from 'node:os';
import type { LoopSpec } from '../../core/launch.js';

/** The unroll factor: how many iterations one thread has in flight together. */
export const UNROLL = 4;
/** As many blocks as an SM can hold at once. */
const RESIDENT_BLOCKS = 8;
/** The limit on blocks for each SM, in a loop with a reduction. */
const MOST_REDUCING_BLOCKS = 4 * RESIDENT_BLOCKS;
const BLOCKS_PER_CORE = 4;

/**
 * A cyclic grid gives each place this many ranges of rows, round-robin. Each range is a launch, so more of them would
 * cost more than the better balance saves.
 */
export const CYCLIC_ROUNDS = 8;

/** A range of a loop's rows, which one place runs as one launch. */
export interface RowRange {
  /** The index of that place in `weights`. */
  readonly owner: number;
  readonly firstRow: number;
  readonly endRow: number;
}

/**
 * Divides the rows, in order, into ranges in proportion to the places' weights. No range is empty, except the single
 * one of a loop with no rows.
 */
export function divideRows(rows: number, weights: readonly number[], mostRounds: number): RowRange[] {
  const total = weights.reduce((a, b) => a + b);
  // Each round needs enough rows that rounding does not leave the smallest place out.
  const rounds = Math.max(1, Math.min(mostRounds, Math.floor((rows * Math.min(...weights)) / total)));
  const runs: RowRange[] = [];
  let weightSoFar = 0;
  for (let round = 0; round < rounds; round++) {
    for (const [owner, weight] of weights.entries()) {
      weightSoFar += weight;
      const firstRow = runs.at(-1)?.endRow ?? 0;
      const endRow = Math.round(rows * (weightSoFar / (total * rounds)));
      if (endRow > firstRow) runs.push({ owner, firstRow, endRow });
    }
  }
  return runs.length > 0 ? runs : [{ owner: 0, firstRow: 0, endRow: 0 }];
}

/** The threads in a block. `smCount` is undefined for the host, where a block is a single thread. */
export const threadsAt = (smCount: number | undefined): number => (smCount ? 256 : 1);

export interface Blocks {
  /** At least one, so that even an empty loop writes the identities of its reductions. */
  readonly count: number;
  /** The iterations of each block. */
  readonly each: number;
}

/**
 * Sizes a launch. A thread gets more than one iteration only once the SMs are full, and then at most `UNROLL`: many
 * short blocks balance the SMs' loads, and let urgent work in between them. A loop with a reduction gets fewer and
 * longer blocks, since each block leaves a partial result.
 */
export function blocksFor(iterations: number, smCount: number | undefined, reduces: boolean): Blocks {
  const threads = threadsAt(smCount);
  const spreadOver = (blocks: number) => Math.max(1, Math.ceil(iterations / (blocks * threads)));
  let perThread = spreadOver(smCount ? smCount * RESIDENT_BLOCKS : availableParallelism() * BLOCKS_PER_CORE);
  if (smCount && perThread > UNROLL)
    perThread = UNROLL * spreadOver(UNROLL * (reduces ? smCount * MOST_REDUCING_BLOCKS : 2 ** 30));
  const each = perThread * threads;
  return { count: Math.max(1, Math.ceil(iterations / each)), each };
}

/** How a preemptible launch may be issued bit by bit. */
export interface Steps {
  readonly kind: NonNullable<LoopSpec['step']>;
  readonly count: number;
  /** The blocks of each step, or 0 if every step has all of them. */
  readonly blocks: number;
}

/**
 * A step is as many blocks as the SMs hold at once, so a launch with no more is not divided. The long blocks of a
 * reduction are divided into rounds instead, each of `UNROLL` iterations for every thread.
 */
export function stepsFor({ count, each }: Blocks, smCount: number): Steps | undefined {
  const rounds = each / (UNROLL * threadsAt(smCount));
  if (rounds > 1) return { kind: 'round', count: rounds, blocks: 0 };
  const blocks = smCount * RESIDENT_BLOCKS;
  return count > blocks ? { kind: 'blocks', count: Math.ceil(count / blocks), blocks } : undefined;
}
