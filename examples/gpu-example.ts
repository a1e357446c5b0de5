// What the examples have in common.
import { ExecPlace, type GpuPlace } from 'execplace';

/** tsc copies only TypeScript into dist/, so the source tree has the one copy of all else. */
export const exampleFile = (path: string): URL => new URL(`../../examples/${path}`, import.meta.url);

export const isSimulated = process.env.EXECPLACE_DRIVER === 'simulator';

/** A GPU, or the simulator's. */
export function openDevice(): GpuPlace {
  if (ExecPlace.deviceCount() === 0) {
    throw new Error(
      'No NVIDIA GPU was found. Set EXECPLACE_DRIVER=simulator to run this example without one.',
    );
  }
  return ExecPlace.device(0);
}

/** For the examples that need NVIDIA's libraries. */
export function openGpu(): GpuPlace {
  if (isSimulated) {
    throw new Error("NVIDIA's libraries cannot run on the simulator. Unset EXECPLACE_DRIVER to use a GPU.");
  }
  if (ExecPlace.deviceCount() === 0) throw new Error('No NVIDIA GPU was found, and this example needs one.');
  return ExecPlace.device(0);
}

export function check(holds: boolean, otherwise: string): void {
  if (!holds) throw new Error(otherwise);
}

export async function runExample(main: () => Promise<void>): Promise<void> {
  await main().catch((error: unknown) => {
    console.error(`Error: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  });
}
