import { residualLimitOf } from '../../examples/cholesky/arithmetic.js';
import { evaluate } from '../graphs/evaluate.js';
import type { Case, Expectation, Heat } from './protocol.js';
import { finalDot, iteratedDiagonal, stagedPeriod } from './references.js';

/** Above the rounding of float16, and far below 1, the least error of another request's answer or of a wrong word. */
const MODEL_TOLERANCE = 0.1;

/** Among hundreds of texts, some answers lie close together. Within this, an answer is nearer its own than any other. */
const ROW_TOLERANCE = 0.5;

export function expectationOf({ work, rounds }: Case): Expectation {
  switch (work.kind) {
    case 'loop':
      return { values: evaluate(work, rounds), tolerance: 0 };
    case 'heat':
      return decayedMode(work, rounds);
    case 'vectors':
      return finalDot(work, rounds);
    case 'poisson':
      return iteratedDiagonal(work);
    case 'pointwise':
      return stagedPeriod(work);
    case 'calls':
      return { values: Array(work.buffers).fill((rounds * work.roundTasks) / work.buffers), tolerance: 0 };
    case 'requests':
    case 'load':
    case 'changing-load':
      return { values: work.bulk ? [0, 0] : [0], tolerance: MODEL_TOLERANCE };
    case 'bulk':
      return { values: [0], tolerance: MODEL_TOLERANCE };
    case 'callers':
      return { values: [0], tolerance: ROW_TOLERANCE };
    case 'survey':
      // Whether each partition's kernel marked any SM. The targets judge which.
      return { values: [1, 1], tolerance: 0 };
    case 'cholesky':
      return { values: [0], tolerance: residualLimitOf(work.size) };
    case 'streaming': {
      // Each sweep, and one more at the end, counts a chunk's right words in 32 bits.
      const words = (work.chunkBytes / Uint32Array.BYTES_PER_ELEMENT) * (rounds * work.roundSweeps + 1);
      return { values: new Uint32Array(work.chunks).fill(words), tolerance: 0 };
    }
    case 'pipeline':
      // The program checks the words itself, and counts the items that passed.
      return { values: [rounds * work.roundItems], tolerance: 0 };
    case 'choice':
      return { values: Array(work.roundTasks).fill(rounds), tolerance: 0 };
    case 'growth':
      // The least and the most right results of any repeat.
      return { values: [work.units, work.units], tolerance: 0 };
    case 'transfers':
      return { values: [], tolerance: 0 };
  }
}

/** Allows for float32 rounding once a long run has left little of the mode. */
const ROUNDING_FLOOR = 1e-6;

/**
 * A sine mode is an eigenvector of the Jacobi step, so each step only scales it. The tolerance is half of
 * what one step takes away, so a step too few or too many shows.
 */
function decayedMode({ size, wavenumber, roundSteps }: Heat, rounds: number): Expectation {
  const factor = (1 + Math.cos(wavenumber)) / 2;
  const amplitude = factor ** (rounds * roundSteps);
  return {
    values: Array.from({ length: size }, (_, i) => amplitude * Math.sin(wavenumber * (i + 1)) ** 2),
    tolerance: Math.max((amplitude * (1 - factor)) / 2, ROUNDING_FLOOR),
  };
}
