// What is asked of NVRTC, and what is made of its answers.
import { Kernel } from 'execplace';
import { test } from 'vitest';
import { STEER } from '../../src/api/recording/repetition.js';
import { compileForDevice } from '../../src/work/kernels/compiler.js';
import { simulator } from '../support/driver.js';
import { expectRejection } from '../support/fixtures.js';

const source = { text: 'extern "C" __global__ void k() {}', name: 'k', options: [], headers: [] };

test('a GPU that NVRTC does not know gets the nearest earlier architecture, if there is one', async () => {
  await compileForDevice({ ...source, text: `static_assert(__CUDA_ARCH__ == 900); ${source.text}` }, 120);
  await expectRejection(compileForDevice(source, 70), 'UNSUPPORTED', /sm_70.*EXECPLACE_NVRTC/);
});

test.each([['-arch=sm_80'], ['--gpu-architecture', 'compute_80']])(
  "the user's %s is the only architecture that NVRTC is given",
  async (...options) => {
    const text = `static_assert(__CUDA_ARCH__ == 800); ${source.text}`;
    await compileForDevice({ ...source, text, options }, 90);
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
    return compileForDevice({ ...source, text: STEER.text, name: 'steer', options }, 90);
  };
  await expectRejection(compileAs(2), 'COMPILE_FAILED', /needs NVRTC 12\.3.*EXECPLACE_NVRTC/);
  await compileAs(3);
});

test("the host's compiler gets the advice on host code too", async () => {
  const text = `#include <vector>\n${source.text}\nint main() {}`;
  const listed = /Remove the host's.*:1: #include <vector>.*:3: main$/s;
  await expectRejection(compileForDevice({ ...source, text }, 90), 'COMPILE_FAILED', listed);
});
