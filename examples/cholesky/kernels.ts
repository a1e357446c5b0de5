import { readFile } from 'node:fs/promises';
import { Kernel, type LaunchGeometry, type Param } from 'execplace';
import { exampleFile } from '../gpu-example.js';

const BLOCK = 128;

export type Kernels = Awaited<ReturnType<typeof compileKernels>>;

export async function compileKernels() {
  const source = await readFile(exampleFile('cholesky/matrix.cu'), 'utf8');
  const compile = <const Params extends readonly Param[]>(name: string, params: Params) =>
    Kernel.compile({ source, name, params });
  const bounds = ['int32', 'int32', 'int32', 'int32'] as const;

  const [fillTile, probeMatrix, probeTransposedTile, multiplyTile, relativeDistance] = await Promise.all([
    compile('fill_tile', ['int32', 'int32', 'int32', 'int32', 'float64*']),
    compile('probe_matrix', ['int32', 'float64*']),
    compile('probe_transposed_tile', [...bounds, 'const float64*', 'float64*']),
    compile('multiply_tile', [...bounds, 'const float64*', 'const float64*', 'float64*']),
    compile('relative_distance', ['int32', 'const float64*', 'const float64*', 'float64*']),
  ]);
  return { fillTile, probeMatrix, probeTransposedTile, multiplyTile, relativeDistance };
}

/** At least `count` threads, for each of `layers` along the grid's second axis. */
export function threads(count: number, layers = 1): LaunchGeometry {
  return { grid: [Math.ceil(count / BLOCK), layers], block: BLOCK };
}
