/** Blocks are aligned as the driver aligns its own allocations. */
export const ALIGNMENT = 256;

const LARGEST_STEP = 32 * 2 ** 20;

function roundUp(bytes: number, step: number): number {
  return Math.ceil(bytes / step) * step;
}

/** The smallest block that holds this many bytes. */
export function leastSizeOf(bytes: number): number {
  return roundUp(bytes, ALIGNMENT);
}

/** The usual block for this many bytes. There are eight sizes to each doubling, so that freed blocks fit new data. */
export function sizeClassOf(bytes: number): number {
  const powerOfTwo = 1 << (31 - Math.clz32(Math.min(bytes, 8 * LARGEST_STEP)));
  return roundUp(bytes, Math.max(powerOfTwo / 8, ALIGNMENT));
}
