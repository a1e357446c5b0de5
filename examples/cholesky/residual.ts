import type { GpuPlace, Scheduler } from 'execplace';
import { type Kernels, threads } from './kernels.js';
import type { TiledMatrix } from './matrix.js';

/**
 * ‖A x − L Lᵀ x‖ / ‖A x‖ for a pseudo-random x, where A is the test matrix and `factor` holds L. This estimates
 * ‖A − L Lᵀ‖ / ‖A‖ in the Frobenius norm, in n² operations and with no second matrix.
 */
export async function residualOf(
  factor: TiledMatrix,
  { scheduler, place }: { readonly scheduler: Scheduler; readonly place: GpuPlace },
  { probeMatrix, probeTransposedTile, multiplyTile, relativeDistance }: Kernels,
): Promise<number> {
  const { size, tiles } = factor;
  const gpu = scheduler.on(place);
  const zeros = (length: number) => scheduler.data({ dtype: 'float64', shape: [length], fill: 0 });
  using expected = zeros(size);
  using halfway = zeros(size);
  using actual = zeros(size);
  using residual = zeros(1);

  gpu.launch(probeMatrix, threads(size), size, expected.write());
  for (const { data, top, left, rows, columns } of tiles) {
    gpu.launch(
      probeTransposedTile,
      threads(columns),
      top,
      left,
      rows,
      columns,
      data.read(),
      halfway.readWrite(),
    );
  }
  for (const { data, top, left, rows, columns } of tiles) {
    gpu.launch(
      multiplyTile,
      threads(rows),
      top,
      left,
      rows,
      columns,
      data.read(),
      halfway.read(),
      actual.readWrite(),
    );
  }
  gpu.launch(relativeDistance, { grid: 1, block: 1 }, size, expected.read(), actual.read(), residual.write());
  return (await residual.get())[0] as number;
}
