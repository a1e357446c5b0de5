// What is asked of NVRTC, and what is made of its answers.
import { existsSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Kernel } from 'execplace';
import { expect, onTestFinished, test } from 'vitest';
import { addon } from '../../native/binding.js';
import { STEER } from '../../src/api/recording/repetition.js';
import { driverPath, simulator } from '../support/driver.js';
import { expectRejection } from '../support/fixtures.js';
import { runProgram } from '../support/program.js';

const source = { text: 'extern "C" __global__ void k() {}', name: 'k', options: [], headers: [] };

test('a GPU that NVRTC does not know gets the nearest earlier architecture, if there is one', async () => {
  await addon.compile({ ...source, text: `static_assert(__CUDA_ARCH__ == 900); ${source.text}` }, 120);
  await expectRejection(addon.compile(source, 70), 'UNSUPPORTED', /sm_70.*EXECPLACE_NVRTC/);
});

test.each([['-arch=sm_80'], ['--gpu-architecture', 'compute_80']])(
  "the user's %s is the only architecture that NVRTC is given",
  async (...options) => {
    const text = `static_assert(__CUDA_ARCH__ == 800); ${source.text}`;
    await addon.compile({ ...source, text, options }, 90);
  },
);

test('a compilation that ran out of memory is tried again', async () => {
  const compile = () => Kernel.compile({ source: source.text, name: 'k', params: [] });
  simulator.fail('nvrtcCompileProgram', 0, 1);
  await expectRejection(compile(), 'OUT_OF_MEMORY');
  await (await compile()).close();
});

test('an NVRTC that is too old for a loop on the device is named as the cause', async () => {
  const compileAs = (minor) => {
    const options = ['-D__CUDACC_VER_MAJOR__=12', `-D__CUDACC_VER_MINOR__=${minor}`];
    return addon.compile({ ...source, text: STEER.text, name: 'steer', options }, 90);
  };
  await expectRejection(compileAs(2), 'COMPILE_FAILED', /needs NVRTC 12\.3.*EXECPLACE_NVRTC/);
  await compileAs(3);
});

const nvrtc =
  process.env.EXECPLACE_NVRTC ?? join(process.env.CUDA_PATH ?? '/usr/local/cuda', 'lib64/libnvrtc.so');

test.skipIf(!existsSync(nvrtc))('the real NVRTC gives PTX to load where it gives no cubin', async () => {
  // Under the driver's name, the simulator does not answer for NVRTC.
  const folder = mkdtempSync(join(tmpdir(), 'execplace-nvrtc-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  symlinkSync(driverPath, join(folder, 'libcuda.so.1'));
  const printed = await runProgram(
    `const { addon } = await import('./dist/native/binding.js');
    // NVRTC's cache lives in a private part of the driver, and crashes without it.
    const common = addon.nvrtcVersion() >= 12090 ? ['--no-cache'] : [];
    for (const [capability, ...own] of [[90], [90, '-arch=compute_80'], [999]]) {
      const options = [...common, ...own];
      const { cubin } = await addon.compile({ ...${JSON.stringify(source)}, options }, capability);
      print(/^.ELF|\\.target sm_\\d+/.exec(cubin.toString('latin1'))?.[0] ?? null);
    }`,
    {
      EXECPLACE_DRIVER: 'cuda',
      EXECPLACE_NVRTC: nvrtc,
      LD_LIBRARY_PATH: [folder, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':'),
    },
  );
  expect(printed).toEqual(['\x7fELF', '.target sm_80', expect.stringMatching(/^\.target sm_/)]);
});
