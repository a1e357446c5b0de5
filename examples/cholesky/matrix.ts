import type { Data, Executor, GpuPlace, Scheduler } from 'execplace';
import { type Kernels, threads } from './kernels.js';

export interface Tile {
  /** Column-major, as the libraries want it, so its shape is `[columns, rows]`. */
  readonly data: Data<'float64'>;
  readonly top: number;
  readonly left: number;
  readonly rows: number;
  readonly columns: number;
}

/** The tiles on and below the diagonal of a symmetric matrix. Those of the last row may be smaller. */
export class TiledMatrix {
  readonly size: number;
  readonly tilesPerSide: number;
  /** Row by row. */
  readonly tiles: Tile[] = [];

  constructor(scheduler: Scheduler, size: number, tileSize: number) {
    this.size = size;
    this.tilesPerSide = Math.ceil(size / tileSize);
    for (let top = 0; top < size; top += tileSize) {
      for (let left = 0; left <= top; left += tileSize) {
        const [rows, columns] = [Math.min(tileSize, size - top), Math.min(tileSize, size - left)];
        const data = scheduler.data({ dtype: 'float64', shape: [columns, rows] });
        this.tiles.push({ data, top, left, rows, columns });
      }
    }
  }

  /** The tile in row i and column j. */
  at(i: number, j: number): Tile {
    const tile = j <= i ? this.tiles[(i * (i + 1)) / 2 + j] : undefined;
    if (!tile) throw new RangeError(`The lower triangle has no tile (${i}, ${j})`);
    return tile;
  }

  /** Writes the test matrix, which is the same every time. */
  fill(gpu: Executor<GpuPlace>, { fillTile }: Kernels): void {
    for (const { data, top, left, rows, columns } of this.tiles) {
      gpu.launch(fillTile, threads(rows, columns), this.size, top, left, rows, data.write());
    }
  }
}
