// The reference at a sample of an image's pixels: slow to compute once, and quick to hold a result against.
import type { Image } from '../files/codec.js';
import type { Settings } from '../settings.js';
import { referencePixel } from './reference.js';

export interface Expectation {
  readonly columns: readonly number[];
  readonly rows: readonly number[];
  /** Row by row, column by column, channel by channel. */
  readonly levels: Float32Array;
}

export function expectationOf(original: Image, { window, checkedLines }: Settings): Expectation {
  const columns = spread(checkedLines, original.layout.width);
  const rows = spread(checkedLines, original.layout.height);
  const levels = rows.flatMap((y) => columns.flatMap((x) => referencePixel(original, window, x, y)));
  return { columns, rows, levels: Float32Array.from(levels) };
}

export function checkImage({ layout, samples }: Image, { columns, rows, levels }: Expectation): void {
  // Half a level for rounding, and a little for the kernels' single precision.
  const tolerance = 0.5 + 2 ** layout.bits * 1e-4;
  let next = 0;
  for (const y of rows) {
    for (const x of columns) {
      for (let channel = 0; channel < layout.channels; channel++) {
        const actual = samples[(y * layout.width + x) * layout.channels + channel] as number;
        const expected = levels[next++] as number;
        if (Math.abs(actual - expected) <= tolerance) continue;
        const where = `channel ${channel} of pixel (${x}, ${y})`;
        throw new Error(
          `The result differs from the reference: ${where} is ${actual}, not ${expected.toFixed(2)}`,
        );
      }
    }
  }
}

/** Up to `count` evenly spaced positions, the first and the last among them. */
function spread(count: number, extent: number): number[] {
  const length = Math.min(count, extent);
  return Array.from({ length }, (_, i) => Math.round((i * (extent - 1)) / Math.max(length - 1, 1)));
}
