// What the real NVRTC makes of the headers that we find or supply, and what is said when it fails.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addon } from '../../native/binding.js';
import { expectRejection } from '../support/fixtures.js';
import { describeEachNvrtc } from '../support/nvrtc.js';
import { root } from '../support/program.js';
import { scratchFolder } from '../support/scratch.js';

const EMPTY = '__global__ void k() {}';
const including = (...names: string[]) => names.map((name) => `#include <${name}>\n`).join('');
const STAND_INS = readdirSync(join(root, 'native/device_headers')).filter(
  (name) => !/^(cub$|cuda$|README)/.test(name),
);

const USES_C = `
  static_assert(uint(-1) == UINT32_MAX && ushort(-1) == UINT16_MAX && ulong(-1) > RAND_MAX);
  static_assert(sizeof PRId64 == sizeof "lld");
  struct Pair { int8_t first; uint64_t second; };
  static_assert(offsetof(Pair, second) == 8 && INT_MIN == -2147483647 - 1 && UINT16_MAX == 65535);
  static_assert(SIZE_MAX == ~size_t() && INT64_C(1) << 40 > INT32_MAX && 1 + FLT_EPSILON > 1 && DBL_MAX > FLT_MAX);
  __global__ void k(float* x, std::uint32_t n) {
    constexpr float lowest = -INFINITY;
    assert(n > 0);
    x[0] = lowest;
    x[1] = M_PI;
    x[2] = FLT_MAX;
    x[3] = std::isnan(NAN) ? 7 : 8;
    x[4] = std::max(std::sqrt(x[5]), std::fabs(x[6]));
  }`;
/** The bits of the first four floats that it stores. Some releases print them as signed integers. */
const STORED = [0xff800000, 0x40490fdb, 0x7f7fffff, 0x40e00000];

function expectStored(ptx: string): void {
  for (const bits of STORED) expect(ptx).toMatch(new RegExp(`${bits | 0}|${bits.toString(16)}`, 'i'));
}

describeEachNvrtc((compile, path) => {
  test('PTX is loaded where there is no cubin', async () => {
    const startOf = async (capability: number, ...options: string[]) => {
      const { cubin } = await compile({ text: EMPTY, options }, capability);
      return /^.ELF|\.target sm_\d+/.exec(Buffer.from(cubin).toString('latin1'))?.[0];
    };
    expect(await startOf(90)).toBe('\x7fELF');
    expect(await startOf(90, '-arch=compute_80')).toBe('.target sm_80');
    expect(await startOf(999)).toMatch(/^\.target sm_/);
  });

  test("the stand-ins, the toolkit's headers and CUB work together, with no options", async () => {
    const toolkit = ['cuda_fp16.h', 'cuda_bf16.h', 'mma.h', 'cooperative_groups.h', 'cub/cub.cuh'];
    const { ptx } = await compile({
      text: `${including(...STAND_INS.filter((name) => name !== 'complex'), ...toolkit)}
        using namespace std;
        static_assert(is_same_v<conditional_t<is_signed<int>::value, int64_t, void>, cuda::std::int64_t>);
        static_assert(numeric_limits<int>::max() == INT_MAX && get<1>(make_tuple(1, 2)) == 2);
        __device__ float scanned(__half value) {
          __shared__ cub::BlockScan<float, 128>::TempStorage storage;
          float sum = sqrt(__half2float(value));
          cub::BlockScan<float, 128>(storage).InclusiveSum(sum, sum);
          cooperative_groups::this_thread_block().sync();
          return sum;
        }
        ${USES_C.replace('x[5]', 'scanned(x[5])')}`,
    });
    expectStored(ptx);
    expect(ptx).toContain('shfl.sync.up');
  });

  test('<complex> works', async () => {
    const text = `${including('complex')} __global__ void k(std::complex<float>* z) { z[0] = std::abs(z[1]); }`;
    expect((await compile({ text })).ptx).toContain('sqrt');
  });

  test('pow takes an integer exponent', async () => {
    const text = '__global__ void k(float* x, double* y, int n) { *x = pow(*x, 2); *y = pow(*y, n); }';
    expect((await compile({ text })).ptx).not.toContain('.extern');
  });

  test('the C headers need no toolkit', async () => {
    const names = STAND_INS.filter((name) => /\.h$|^c(?!omplex)|algorithm/.test(name));
    const source = { text: including(...names) + USES_C, name: 'k', options: [], headers: [] };
    const { handle } = await addon.openNvrtc(path);
    expectStored((await addon.compile(handle, source, 90, [join(root, 'native/device_headers')])).ptx);
  });

  test("the user's headers come before ours", async () => {
    const { at, write } = scratchFolder();
    write('stdint.h', '#define FROM_FOLDER 40');
    const { ptx } = await compile({
      text: `${including('stdint.h', 'math.h')} __global__ void k(int* x) { *x = FROM_FOLDER + FROM_TEXT; }`,
      options: [`-I${at()}`],
      headers: [['math.h', '#define FROM_TEXT 4002']],
    });
    expect(ptx).toContain('4042');
  });

  test('host code is listed, whichever part NVRTC stops at', async () => {
    const text = `#include <iostream>
      ${EMPTY} // cudaFree(x)
      #ifndef __CUDACC_RTC__
      #include <string>
      #endif
      int main() {
        cudaMalloc(nullptr, 4);
        k<<<1, 1>>>();
      }`;
    const listed = /Remove the host's.*:6: main\n.*:7: cudaMalloc\n.*:8: a launch with <<<...>>>$/s;
    await expectRejection(compile({ text }), 'COMPILE_FAILED', listed);
    const error = await compile({ text: including('vector') + text }).catch((error) => error);
    expect(error.message).toMatch(/kernel.cu:1: #include <vector>.*:7: main/s);
    expect(error.message).not.toMatch(/: cudaFree|: #include <string>/);
  });

  test.each([
    ['INFINITY', 'math.h'],
    ['uint32_t(1)', 'stdint.h'],
    ['INT_MAX', 'limits.h'],
    ['uint(1)', 'stdlib.h'],
  ])('%s, which nvcc knows with no header, is said to need <%s>', async (value, header) => {
    const text = `__global__ void k(float* x) { *x = ${value}; }`;
    await expectRejection(compile({ text }), 'COMPILE_FAILED', new RegExp(`add #include <${header}>`));
  });

  test("an included file's byte order mark, which the log does not show, is named", async () => {
    const { at, write } = scratchFolder();
    write('saved.cuh', '\uFEFF#pragma once\r\n');
    const source = { text: including('saved.cuh') + EMPTY, options: [`-I${at()}`] };
    await expectRejection(compile(source), 'COMPILE_FAILED', /saved.cuh\(1\).*byte order mark/s);
  });

  test("a profiler's header is host code", async () => {
    const text = including('nvtx3/nvToolsExt.h') + EMPTY;
    await expectRejection(compile({ text }), 'COMPILE_FAILED', /Remove the host's.*:1: #include <nvtx3/s);
  });

  test('a mistake in device code gets no advice', async () => {
    const text = '__global__ void k() { nothing(); }';
    await expectRejection(compile({ text }), 'COMPILE_FAILED', /"nothing" is undefined.*"kernel.cu"\.\s*$/s);
  });
});
