// What differs between a GPU and the simulator, which runs kernels slowly on the CPU.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** The radii of non-local means: how far it looks for similar patches, and how large a patch is. */
export interface Window {
  readonly search: number;
  readonly patch: number;
}

/** A request blurs a square picture `passes` times, and then shrinks it by `factor` to a thumbnail of that `side`. */
export interface Thumbnail {
  readonly side: number;
  readonly factor: number;
  readonly passes: number;
}

export interface Settings {
  readonly window: Window;
  readonly frameWidth: number;
  /** With the size of the largest image, this bounds the memory in use. */
  readonly imagesInFlight: number;
  /** The most pixels of one launch. */
  readonly bandPixels: number;
  /** The limits on what the trials keep in memory, on the host and on the GPU. */
  readonly decodedAhead: { readonly images: number; readonly megapixels: number };
  readonly thumbnail: Thumbnail;
  readonly urgentIntervalMs: number;
  /** The reference covers a lattice of this many rows and columns in each image. */
  readonly checkedLines: number;
  /** Without it, each trial filters the images once and nothing is timed. */
  readonly timing?: { readonly warmUpMs: number; readonly measureMs: number };
}

export const GPU: Settings = {
  // 7 x 7 patches in a 21 x 21 window are the usual choice for photographs.
  window: { search: 10, patch: 3 },
  frameWidth: 1920,
  imagesInFlight: 8,
  // Enough to fill a large GPU a few times over, and no more, so that a launch is about as short as a slice.
  bandPixels: 400_000,
  decodedAhead: { images: 32, megapixels: 32 },
  // These passes make a Gaussian blur whose deviation is half the factor, which keeps the thumbnail from aliasing.
  thumbnail: { side: 64, factor: 8, passes: 32 },
  urgentIntervalMs: 6,
  checkedLines: 8,
  timing: { warmUpMs: 1000, measureMs: 3000 },
};

export const SIMULATOR: Settings = {
  window: { search: 1, patch: 1 },
  frameWidth: 240,
  imagesInFlight: 2,
  bandPixels: 700,
  decodedAhead: { images: 8, megapixels: 0.05 },
  thumbnail: { side: 8, factor: 4, passes: 2 },
  urgentIntervalMs: 100,
  checkedLines: 40,
};

/** A process opens one driver, so changing to the simulator takes a new process. */
export async function rerunOnSimulator(): Promise<void> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    env: { ...process.env, EXECPLACE_DRIVER: 'simulator' },
    stdio: 'inherit',
  });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
  await once(child, 'exit');
  process.exitCode = child.exitCode ?? 1;
}
