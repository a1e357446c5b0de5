import type { DeviceView } from 'execplace';
import type { Libraries } from './libraries.js';

// From the enumerations in cublas_api.h.
const [LOWER, RIGHT, NON_UNIT, PLAIN, TRANSPOSED] = [0, 1, 0, 0, 1];
// The libraries read a scalar from the host during the call.
const [ONE, MINUS_ONE] = [Float64Array.of(1), Float64Array.of(-1)];

type TileView = DeviceView<'float64'>;

const columnsOf = ({ shape }: TileView) => shape[0] as number;
const rowsOf = ({ shape }: TileView) => shape[1] as number;
const matrix = (tile: TileView) => [tile.pointer, rowsOf(tile)];

/** The operations on tiles, through a cuBLAS and a cuSOLVER handle that stay on one stream. */
export class Routines {
  readonly #libraries: Libraries;
  readonly #blas: bigint;
  readonly #solver: bigint;

  /** The stream's place must be active. */
  constructor(libraries: Libraries, stream: bigint) {
    this.#libraries = libraries;
    this.#blas = createHandle(libraries.blas, stream);
    try {
      this.#solver = createHandle(libraries.solver, stream);
    } catch (error) {
      libraries.blas.destroy(this.#blas);
      throw error;
    }
  }

  /** In elements, for a square tile of this size. */
  potrfWorkspace(size: number): number {
    const length = new Int32Array(1);
    this.#libraries.solver.potrfBufferSize(this.#solver, LOWER, size, 0n, size, length);
    return length[0] as number;
  }

  /** a ← l, where l lᵀ = a. */
  potrf(a: TileView, workspace: DeviceView<'float64'>, info: DeviceView<'int32'>): void {
    const scratch = [workspace.pointer, workspace.byteLength / Float64Array.BYTES_PER_ELEMENT];
    this.#libraries.solver.potrf(this.#solver, LOWER, rowsOf(a), ...matrix(a), ...scratch, info.pointer);
  }

  /** b ← b l⁻ᵀ. */
  trsm(l: TileView, b: TileView): void {
    const form = [RIGHT, LOWER, TRANSPOSED, NON_UNIT, rowsOf(b), columnsOf(b)];
    this.#libraries.blas.trsm(this.#blas, ...form, ONE, ...matrix(l), ...matrix(b));
  }

  /** c ← c − a aᵀ, on and below the diagonal. */
  syrk(a: TileView, c: TileView): void {
    const form = [LOWER, PLAIN, rowsOf(c), columnsOf(a)];
    this.#libraries.blas.syrk(this.#blas, ...form, MINUS_ONE, ...matrix(a), ONE, ...matrix(c));
  }

  /** c ← c − a bᵀ. */
  gemm(a: TileView, b: TileView, c: TileView): void {
    const form = [PLAIN, TRANSPOSED, rowsOf(c), columnsOf(c), columnsOf(a)];
    this.#libraries.blas.gemm(this.#blas, ...form, MINUS_ONE, ...matrix(a), ...matrix(b), ONE, ...matrix(c));
  }

  close(): void {
    this.#libraries.solver.destroy(this.#solver);
    this.#libraries.blas.destroy(this.#blas);
  }
}

function createHandle({ create, setStream }: Libraries['blas' | 'solver'], stream: bigint): bigint {
  const output = new BigUint64Array(1);
  create(output);
  const handle = output[0] as bigint;
  setStream(handle, stream);
  return handle;
}
