// What the kernels should compute, in plain JavaScript and double precision. It shares neither code nor
// constants with them, so a slip on either side shows as a mismatch.
import type { Image } from '../files/codec.js';
import type { Thumbnail, Window } from '../settings.js';

const BLUR = [1, 2, 1, 2, 4, 2, 1, 2, 1].map((weight) => weight / 16);

/** A square of the image, from 0 to 1 and without alpha. */
interface Tile {
  readonly side: number;
  readonly colours: readonly Float64Array[];
  readonly brightness: Float64Array;
}

/** The channels of one filtered pixel, in the image's own levels and not yet rounded. */
export function referencePixel(image: Image, window: Window, x: number, y: number): number[] {
  const { width, height, channels, bits } = image.layout;
  const reach = window.search + window.patch + 1;
  const tile = tileAround(image, x, y, reach);
  const nine = BLUR.map((_, i) => {
    const column = clamp(x + (i % 3) - 1, width - 1) - x + reach;
    const row = clamp(y + Math.floor(i / 3) - 1, height - 1) - y + reach;
    return denoised(tile, window, row * tile.side + column);
  });

  const levels = (nine[4] as number[]).map((value, c) => {
    const blurred = BLUR.reduce((sum, weight, i) => sum + weight * (nine[i]?.[c] as number), 0);
    const v = clamp(1.8 * value - 0.8 * blurred, 1);
    return (2 ** bits - 1) * (0.7 * v + 0.9 * v ** 2 - 0.6 * v ** 3);
  });
  if (channels % 2 === 0) levels.push(image.samples[(y * width + x + 1) * channels - 1] as number);
  return levels;
}

function denoised({ side, colours, brightness }: Tile, { search, patch }: Window, at: number): number[] {
  const shifts = offsetsWithin(search, side);
  const offsets = offsetsWithin(patch, side);
  const weights = shifts.map((shift) => {
    const ofPatch = offsets.reduce((sum, offset) => sum + squaredGap(brightness, at + offset, shift), 0);
    const ofColour = colours.reduce((sum, plane) => sum + squaredGap(plane, at, shift), 0);
    return Math.exp(-(ofPatch / offsets.length + ofColour / colours.length / 4) / 0.03 ** 2);
  });
  const total = weights.reduce((sum, weight) => sum + weight);
  return colours.map(
    (plane) =>
      shifts.reduce((sum, shift, i) => sum + (weights[i] as number) * (plane[at + shift] as number), 0) /
      total,
  );
}

export function referenceThumbnail(original: Uint8Array, { side, factor, passes }: Thumbnail): Uint8Array {
  let picture = original;
  for (let pass = 0; pass < passes; pass++) picture = blurredOnce(picture, side * factor);
  const sums = new Array<number>(side * side).fill(0);
  for (const [index, value] of picture.entries()) {
    const [x, y] = [index % (side * factor), Math.floor(index / (side * factor))];
    const cell = Math.floor(y / factor) * side + Math.floor(x / factor);
    sums[cell] = (sums[cell] as number) + value;
  }
  return Uint8Array.from(sums, (sum) => Math.round(sum / factor ** 2));
}

/** Weights of 1, 2 and 1 along the rows, and then along the columns. */
function blurredOnce(picture: Uint8Array, side: number): Uint8Array {
  const across = new Uint16Array(picture.length);
  const blurred = new Uint8Array(picture.length);
  const weighted = (values: Uint8Array | Uint16Array, at: number, position: number, step: number) =>
    (values[position > 0 ? at - step : at] as number) +
    2 * (values[at] as number) +
    (values[position < side - 1 ? at + step : at] as number);
  for (let at = 0; at < picture.length; at++) across[at] = weighted(picture, at, at % side, 1);
  for (let at = 0; at < picture.length; at++) {
    blurred[at] = Math.round(weighted(across, at, Math.floor(at / side), side) / 16);
  }
  return blurred;
}

/** Beyond an edge, the nearest pixel stands in. */
function tileAround({ layout, samples }: Image, x: number, y: number, reach: number): Tile {
  const { width, height, channels, bits } = layout;
  const white = 2 ** bits - 1;
  const side = 2 * reach + 1;
  const colours = (channels < 3 ? [0] : [0, 1, 2]).map((c) =>
    new Float64Array(side * side).map((_, i) => {
      const column = clamp(x - reach + (i % side), width - 1);
      const row = clamp(y - reach + Math.floor(i / side), height - 1);
      return (samples[(row * width + column) * channels + c] as number) / white;
    }),
  );
  const brightness = new Float64Array(side * side).map(
    (_, i) => colours.reduce((sum, plane) => sum + (plane[i] as number), 0) / colours.length,
  );
  return { side, colours, brightness };
}

function squaredGap(plane: Float64Array, at: number, shift: number): number {
  const gap = (plane[at] as number) - (plane[at + shift] as number);
  return gap * gap;
}

/** The offsets of a square's cells from its centre, in a table of that pitch. */
function offsetsWithin(radius: number, pitch: number): number[] {
  const offsets = [];
  for (let y = -radius; y <= radius; y++) {
    for (let x = -radius; x <= radius; x++) offsets.push(y * pitch + x);
  }
  return offsets;
}

function clamp(value: number, most: number): number {
  return Math.min(Math.max(value, 0), most);
}
