import { parseArgs } from 'node:util';

const DEFAULTS = { size: 16384, tile: 2048 };
/** The libraries' 32-bit interfaces can index a tile of this size. */
const LARGEST_TILE = 32768;
/** The tasks grow with its cube, and all are submitted at once. */
const MOST_TILES_PER_SIDE = 64;

export const USAGE = `Usage: node dist/examples/cholesky/main.js [--size N] [--tile N]

Factorizes a symmetric positive definite float64 matrix on the GPU, tile by tile, through cuBLAS
and cuSOLVER. Prints the time and the relative residual, and exits with 1 if that is too large.

  --size N     rows of the matrix (default: ${DEFAULTS.size}), for at most ${MOST_TILES_PER_SIDE} tiles a side
  --tile N     rows of a tile (default: ${DEFAULTS.tile}), at most ${LARGEST_TILE}; it need not divide the size
  -h, --help   show this text

The libraries are sought on the loader's path, then under CUDA_PATH, CUDA_HOME and /usr/local/cuda.`;

const FLAGS = {
  size: { type: 'string' },
  tile: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;

export interface Options {
  readonly size: number;
  readonly tile: number;
  readonly help: boolean;
}

export function parseOptions(args: string[]): Options {
  const values = parseFlags(args);
  if (values.help) return { ...DEFAULTS, help: true };
  const size = parseCount('--size', values.size, LARGEST_TILE * MOST_TILES_PER_SIDE) ?? DEFAULTS.size;
  const tile = parseCount('--tile', values.tile, LARGEST_TILE) ?? DEFAULTS.tile;
  const least = Math.ceil(size / MOST_TILES_PER_SIDE);
  if (tile < least) {
    throw new Error(
      `That makes over ${MOST_TILES_PER_SIDE} tiles a side. Use a --tile of at least ${least}.`,
    );
  }
  return { size, tile: Math.min(tile, size), help: false };
}

function parseFlags(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS }).values;
  } catch (error) {
    const [reason] = (error as Error).message.split(/\.\s/);
    throw new Error(`${reason}. See --help.`);
  }
}

function parseCount(flag: string, text: string | undefined, most: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new Error(`${flag} takes a whole number from 1 to ${most}, and got ${JSON.stringify(text)}.`);
}
