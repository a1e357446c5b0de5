// What differs between a GPU and the simulator, which runs kernels slowly on the CPU.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** The radii of non-local means: how far it looks for similar patches, and how large a patch is. */
export interface Window {
  readonly search: number;
  readonly patch: number;
}

export interface Settings {
  readonly window: Window;
  readonly frameWidth: number;
  /** With the size of the largest image, this bounds the memory in use. */
  readonly imagesInFlight: number;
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
  urgentIntervalMs: 4,
  checkedLines: 8,
  timing: { warmUpMs: 1500, measureMs: 3000 },
};

export const SIMULATOR: Settings = {
  window: { search: 1, patch: 1 },
  frameWidth: 240,
  imagesInFlight: 2,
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
