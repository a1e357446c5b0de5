// Finds NVRTC: in a toolkit, in a conda environment, or among the wheels of the active Python.
import { execFile } from 'node:child_process';
import { isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';
import { addon, type NvrtcInfo } from '../../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../../native/errors.js';
import { invalid } from '../../../../places/validation.js';

const OLDEST_MAJOR = 12;
const PYTHON_TIMEOUT_MS = 60_000;

let found: Promise<NvrtcInfo> | undefined;

/** The NVRTC for this process's driver. A search that fails is made again at the next call. */
export function findNvrtc(): Promise<NvrtcInfo> {
  found ??= search().catch((error) => {
    found = undefined;
    throw error;
  });
  return found;
}

let checker: Promise<NvrtcInfo | undefined> | undefined;

/** The real NVRTC with which the simulator's kernels are checked, if there is one. */
export async function findCheckingNvrtc(): Promise<NvrtcInfo | undefined> {
  const choice = process.env.EXECPLACE_SIMULATOR_NVRTC || 'on';
  if (choice === 'off') return undefined;
  if (choice !== 'on') throw invalid('EXECPLACE_SIMULATOR_NVRTC', "'on' or 'off'", choice);
  checker ??= searchInstalled().catch(() => undefined);
  return checker;
}

async function search(): Promise<NvrtcInfo> {
  return addon.describeDriver().isSimulator ? addon.openNvrtc() : searchInstalled();
}

async function searchInstalled(): Promise<NvrtcInfo> {
  const driver = addon.describeDriver();
  const { EXECPLACE_NVRTC, CUDA_PATH, CUDA_HOME, CONDA_PREFIX } = process.env;
  if (EXECPLACE_NVRTC) {
    return addon.openNvrtc(EXECPLACE_NVRTC).catch((error) => {
      throw explained('cannot open EXECPLACE_NVRTC', error);
    });
  }

  const major = Math.floor(driver.version / 1000);
  const toolkits = [CUDA_PATH, CUDA_HOME, '/usr/local/cuda'];
  const nvrtc =
    (await openFirst(major, ['', ...under(toolkits, 'lib64')])) ??
    (await openFirst(major, under([CUDA_PATH, CUDA_HOME, CONDA_PREFIX], 'lib'))) ??
    (await openFirst(major, await foldersOfPython(major)));
  if (nvrtc) return nvrtc;
  throw new ExecPlaceError(
    'UNSUPPORTED',
    `NVRTC was not found. Install the CUDA toolkit, conda's cuda-nvrtc, or pip's "cuda-toolkit[nvrtc,cudart,cccl,crt]==${major}.*". ` +
      'Or set EXECPLACE_NVRTC to the path of libnvrtc.so, or use Kernel.load with PTX or a cubin',
  );
}

function under(roots: readonly (string | undefined)[], folder: string): string[] {
  return roots.flatMap((root) => (root ? join(root, folder) : []));
}

/** A driver cannot load what a compiler of a later major version made. The empty folder is the loader's path. */
async function openFirst(newestMajor: number, folders: readonly string[]): Promise<NvrtcInfo | undefined> {
  for (let major = newestMajor; major >= OLDEST_MAJOR; major--) {
    for (const folder of folders) {
      const nvrtc = await addon.openNvrtc(join(folder, `libnvrtc.so.${major}`)).catch(() => undefined);
      if (nvrtc) return nvrtc;
    }
  }
  return undefined;
}

/** Asks a child process, so that shims and virtual environments resolve as they do in a shell. */
async function foldersOfPython(newestMajor: number): Promise<string[]> {
  const { stdout } = await promisify(execFile)(
    'python3',
    ['-c', 'import sys; print("", sys.prefix, *sys.path, sep="\\0", end="")'],
    { timeout: PYTHON_TIMEOUT_MS },
  ).catch(() => ({ stdout: '' }));
  const [, prefix, ...paths] = stdout.split('\0');
  // The wheels of CUDA 12 have a folder each. Later ones share one for each major version.
  const wheels = ['cuda_nvrtc'];
  for (let major = 13; major <= newestMajor; major++) wheels.push(`cu${major}`);
  return [
    ...wheels.flatMap((wheel) => under(paths.filter(isAbsolute), `nvidia/${wheel}/lib`)),
    ...under([prefix], 'lib'),
  ];
}
