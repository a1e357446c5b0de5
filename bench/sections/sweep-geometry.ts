import type { SweepGeometry } from '../harness/protocol.js';

const BLOCK = 256;
/** Enough to fill a GPU several times over, and few enough that an atomic addition for each costs nothing. */
const MOST_BLOCKS = 8192;

export function sweepGeometry(elements: number): SweepGeometry {
  return { grid: Math.min(Math.ceil(elements / BLOCK), MOST_BLOCKS), block: BLOCK };
}
