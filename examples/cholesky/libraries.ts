// Finds cuBLAS and cuSOLVER, and binds the few calls that the factorization needs.
import { join } from 'node:path';
import koffi, { type LibraryHandle } from 'koffi';

/** Those of CUDA 13, then those of CUDA 12. A cuSOLVER is built on the cuBLAS of its own toolkit. */
const RELEASES = [
  ['libcublas.so.13', 'libcusolver.so.12'],
  ['libcublas.so.12', 'libcusolver.so.11'],
] as const;

// A handle, a stream or a device address crosses as a bigint, and a host pointer as a typed array.
const [WORD, INT, HOST] = ['uint64_t', 'int', 'void*'];
/** An address and its leading dimension. */
const MATRIX = [WORD, INT];

type Call = (...values: (bigint | number | ArrayBufferView)[]) => void;

export type Libraries = ReturnType<typeof bindAll>;

/** The usual places of a toolkit. The empty name stands for the loader's own path. */
function usualFolders(): string[] {
  const toolkits = [process.env.CUDA_PATH, process.env.CUDA_HOME, '/usr/local/cuda'];
  return ['', ...toolkits.flatMap((toolkit) => (toolkit ? join(toolkit, 'lib64') : []))];
}

export function loadLibraries(folders: readonly string[] = usualFolders()): Libraries {
  const reasons: string[] = [];
  for (const [blas, solver] of RELEASES) {
    for (const folder of folders) {
      try {
        return bindAll(load(join(folder, blas)), load(join(folder, solver)));
      } catch (error) {
        reasons.push((error as Error).message);
      }
    }
  }
  const remedy = 'Install the CUDA toolkit, 12 or 13, and name its folder in CUDA_PATH';
  throw new Error([`cuBLAS and cuSOLVER could not be loaded. ${remedy}.`, ...reasons].join('\n  '));
}

/** koffi's own message leaves the path out. */
function load(path: string): LibraryHandle {
  try {
    return koffi.load(path);
  } catch (cause) {
    throw new Error(`${path}: ${(cause as Error).message}`, { cause });
  }
}

function bindAll(blas: LibraryHandle, solver: LibraryHandle) {
  return {
    blas: {
      create: bind(blas, 'cublasCreate_v2', [HOST]),
      destroy: bind(blas, 'cublasDestroy_v2', [WORD]),
      setStream: bind(blas, 'cublasSetStream_v2', [WORD, WORD]),
      trsm: bind(blas, 'cublasDtrsm_v2', [WORD, INT, INT, INT, INT, INT, INT, HOST, ...MATRIX, ...MATRIX]),
      syrk: bind(blas, 'cublasDsyrk_v2', [WORD, INT, INT, INT, INT, HOST, ...MATRIX, HOST, ...MATRIX]),
      gemm: bind(blas, 'cublasDgemm_v2', [
        WORD,
        INT,
        INT,
        INT,
        INT,
        INT,
        HOST,
        ...MATRIX,
        ...MATRIX,
        HOST,
        ...MATRIX,
      ]),
    },
    solver: {
      create: bind(solver, 'cusolverDnCreate', [HOST]),
      destroy: bind(solver, 'cusolverDnDestroy', [WORD]),
      setStream: bind(solver, 'cusolverDnSetStream', [WORD, WORD]),
      potrfBufferSize: bind(solver, 'cusolverDnDpotrf_bufferSize', [WORD, INT, INT, ...MATRIX, HOST]),
      potrf: bind(solver, 'cusolverDnDpotrf', [WORD, INT, INT, ...MATRIX, WORD, INT, WORD]),
    },
  };
}

/** Every call of both libraries returns a status, of which 0 is success. */
function bind(library: LibraryHandle, name: string, parameters: string[]): Call {
  const call = library.func(name, INT, parameters);
  return (...values) => {
    const status: number = call(...values);
    if (status !== 0) throw new Error(`${name} failed with status ${status}`);
  };
}
