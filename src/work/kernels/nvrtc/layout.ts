// What the path of an NVRTC library tells: how it was installed, and where the headers of its release are.
import { existsSync } from 'node:fs';
import { readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { NvrtcInfo } from '../../../../native/binding.js';

export type Origin = 'toolkit' | 'conda' | 'pip';

export const majorOf = ({ version }: NvrtcInfo): number => Math.floor(version / 1000);

export function originOf({ path }: NvrtcInfo): Origin {
  if (/\/nvidia\/(cu\d+|cuda_nvrtc)\/lib\/[^/]+$/.test(path)) return 'pip';
  // The library is in lib/ or in targets/<system>/lib/.
  return ['../..', '../../../..'].some((up) => existsSync(join(path, up, 'conda-meta')))
    ? 'conda'
    : 'toolkit';
}

/** The real paths of the folders of headers that were installed with this NVRTC. */
export async function headerFoldersOf(nvrtc: NvrtcInfo): Promise<string[]> {
  const folders = await Promise.all(
    candidatesFor(nvrtc.path)
      // From CUDA 13, CCCL has a folder of its own.
      .flatMap((folder) => [folder, join(folder, 'cccl')])
      .map((folder) => realpath(folder).catch(() => undefined)),
  );
  const present = folders.filter((folder) => folder !== undefined);
  // The wheels of CUDA 11 and 12 install into the same folders, and a system may keep an old library.
  const majors = await Promise.all(present.map(majorOfHeaders));
  const foreign = present.filter((_, at) => (majors[at] ?? majorOf(nvrtc)) !== majorOf(nvrtc));
  return present.filter((folder) => !foreign.some((other) => `${folder}/`.startsWith(`${other}/`)));
}

function candidatesFor(library: string): string[] {
  const root = dirname(dirname(library));
  if (basename(root) === 'cuda_nvrtc') {
    const wheels = ['cuda_runtime', 'cuda_cccl', 'cuda_nvcc', 'curand'];
    return wheels.map((wheel) => join(root, '..', wheel, 'include'));
  }
  // Debian's libraries are in /usr/lib/<system>/.
  return [join(root, basename(root) === 'lib' ? '../include' : 'include')];
}

async function majorOfHeaders(folder: string): Promise<number | undefined> {
  const text = await readFile(join(folder, 'cuda_runtime_api.h'), 'latin1').catch(() => '');
  const version = /#define\s+CUDART_VERSION\s+(\d+)/.exec(text)?.[1];
  return version ? Math.floor(Number(version) / 1000) : undefined;
}
