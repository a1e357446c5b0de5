// Where NVRTC and its headers are found. The libraries are real, and the driver is the simulator under its name.
import { execFileSync } from 'node:child_process';
import { copyFileSync, linkSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addon } from '../../native/binding.js';
import { headerFoldersOf, originOf } from '../../src/work/kernels/nvrtc/layout.js';
import { driverPath } from '../support/driver.js';
import { expectRejection } from '../support/fixtures.js';
import { compilerAt, nvrtcPaths } from '../support/nvrtc.js';
import { runNode } from '../support/program.js';
import { scratchFolder } from '../support/scratch.js';

/** A toolkit on this machine would be found first. */
const hasToolkit = await Promise.any(
  [12, 13].flatMap((major) =>
    ['', '/usr/local/cuda/lib64/'].map((folder) => addon.openNvrtc(`${folder}libnvrtc.so.${major}`)),
  ),
).then(Boolean, () => false);
const oldest = nvrtcPaths[0] ?? '';

/** Puts the library and its builtins in a folder, as plain files under the names that a wheel gives them. */
function install(library: string, folder: string): string {
  const from = dirname(realpathSync(library));
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(from).filter((name) =>
    /^libnvrtc(\.so|-builtins\.so\.\d+)\.\d+$/.test(name),
  )) {
    const file = realpathSync(join(from, name));
    try {
      linkSync(file, join(folder, name));
    } catch {
      copyFileSync(file, join(folder, name));
    }
  }
  return join(folder, basename(library));
}

async function info(env: Record<string, string>, ...flags: string[]): Promise<string> {
  const { at } = scratchFolder();
  symlinkSync(driverPath, at('libcuda.so.1'));
  const unset = { EXECPLACE_NVRTC: '', CUDA_PATH: '', CUDA_HOME: '', CONDA_PREFIX: '', PYTHONPATH: '' };
  const driver = { EXECPLACE_DRIVER: 'cuda', EXECPLACE_SIMULATOR_DEVICES: '1', LD_LIBRARY_PATH: at() };
  const { stdout } = await runNode(['dist/src/tools/cli/main.js', 'info', ...flags], {
    ...unset,
    ...driver,
    ...env,
  });
  return stdout;
}

// From 12.9 NVRTC calls a private part of the driver, which the simulator lacks. So these use the oldest.
describe.skipIf(!oldest || hasToolkit)('info', () => {
  test('finds the wheels of the active Python, and compiles with them', async () => {
    const { at, write } = scratchFolder();
    execFileSync('python3', ['-m', 'venv', '--without-pip', at('venv')]);
    const wheels = `venv/lib/${readdirSync(at('venv/lib'))[0]}/site-packages/nvidia`;
    const library = install(oldest, at(`${wheels}/cuda_nvrtc/lib`));
    write(`${wheels}/cuda_cccl/include/nv/target`, '');
    write(`${wheels}/cuda_runtime/include/cuda_runtime_api.h`, '#define CUDART_VERSION  11080');
    expect(JSON.parse(await info({ PATH: `${at('venv/bin')}:${process.env.PATH}` }, '--json'))).toMatchObject(
      {
        nvrtcFiles: { origin: 'pip', library, headers: [at(`${wheels}/cuda_cccl/include`)] },
        problems: [],
      },
    );
  });

  test('finds a conda environment', async () => {
    const printed = await info({ CONDA_PREFIX: dirname(dirname(oldest)) });
    expect(printed).toMatch(/From +a conda environment: .*libnvrtc.*\n +Headers +.*include\n/);
  });

  test('tells of a toolkit whose NVRTC opens but cannot compile', async () => {
    const { at } = scratchFolder();
    mkdirSync(at('lib64'));
    copyFileSync(oldest, at(`lib64/${basename(oldest)}`));
    expect(JSON.parse(await info({ CUDA_PATH: at() }, '--json'))).toMatchObject({
      nvrtcFiles: { origin: 'toolkit', headers: [] },
      problems: [{ part: 'nvrtc', message: expect.stringMatching(/Cannot compile.*libnvrtc-builtins/s) }],
    });
  });
});

test.skipIf(hasToolkit)('with no NVRTC and no Python, info says what to install', async () => {
  expect(await info({ PATH: '' })).toMatch(/NVRTC was not found.*conda.*pip.*EXECPLACE_NVRTC/);
});

test.skipIf(!oldest)("a missing header's error says what to install", async () => {
  const { at } = scratchFolder();
  const wheel = compilerAt(install(oldest, at('nvidia/cuda_nvrtc/lib')));
  const refuses = (name: string, advice: RegExp) =>
    expectRejection(wheel({ text: `#include <${name}>\n` }), 'COMPILE_FAILED', advice);
  await refuses('cuda_fp16.h', /pip install "nvidia-cuda-runtime-cu12==12\.\d+\.\*"/);
  await refuses('type_traits', /pip install "nvidia-cuda-cccl-cu12==/);
  await refuses('curand_kernel.h', /pip install "nvidia-curand-cu12"/);
  await refuses('mine.h', /If the kernel needs <mine.h>, give its text in `headers`/);
});

test.each([
  ['pip', 'nvidia/cu13/lib', 'nvidia/cu13/include'],
  ['toolkit', 'cuda/targets/x86_64-linux/lib', 'cuda/targets/x86_64-linux/include'],
  ['toolkit', 'usr/lib/x86_64-linux-gnu', 'usr/include'],
])(
  'from %s, a library in %s has its headers in %s, if they are of its version',
  async (origin, lib, include) => {
    const { at, write } = scratchFolder();
    write(`${include}/cuda_runtime_api.h`, '#define CUDART_VERSION  13000');
    write(`${include}/cccl/nv/target`, '');
    const nvrtc = { ...(await addon.openNvrtc()), path: at(`${lib}/libnvrtc.so.13`), version: 13000 };
    expect(originOf(nvrtc)).toBe(origin);
    expect(await headerFoldersOf(nvrtc)).toEqual([at(include), at(`${include}/cccl`)]);
    expect(await headerFoldersOf({ ...nvrtc, version: 12080 })).toEqual([]);
  },
);
