/** As the driver aligns its own allocations. */
export const ALIGNMENT = 256;

const LARGEST_STEP = 32 * 2 ** 20;

function roundUp(bytes: number, step: number): number {
  return Math.ceil(bytes / step) * step;
}

/** The least that data of this size can take. */
export function leastSizeOf(bytes: number): number {
  return roundUp(bytes, ALIGNMENT);
}

/** Eight sizes to each doubling. */
export function sizeClassOf(bytes: number): number {
  return roundUp(bytes, Math.min(Math.max(2 ** Math.floor(Math.log2(bytes)) / 8, ALIGNMENT), LARGEST_STEP));
}
