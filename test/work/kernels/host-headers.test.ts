// The headers that the host place and the simulator supply. Every kernel that runs here is valid CUDA, so that a GPU
// checks the values expected of the CPU.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ExecPlace, Kernel } from 'execplace';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { addon } from '../../../native/binding.js';
import { expectRejection, host, newScheduler } from '../../support/fixtures.js';
import { checkKernelsWithNvrtc } from '../../support/nvrtc.js';

checkKernelsWithNvrtc();

const numbers: [source: string, value: number][] = [
  ['__half2float(__float2half(one / 3))', 1365 / 4096],
  ['float(half(2049 * one)) + float(half(2051 * one))', 2048 + 2052],
  ['float(__double2half(2049.00001 * one))', 2050],
  ['float(__float2half_ru(2048.5f * one)) + float(__float2half_rd(-2048.5f * one))', 0],
  ['float(__float2half_rz(1e9f * one))', 65504],
  ['float(half(65520 * one))', Infinity],
  ['float(half(-6e-8f * one))', -(2 ** -24)],
  ['float(half(-1e-9f * one))', -0],
  ['__half_as_ushort(half(NAN * one))', 0x7fff],
  ['__half2int_rn(h) + __half2short_rz(half(1e5f * one))', 2 + 32767],
  ['float(h * h - h / half(2))', 1.5],
  ['float(__hfma(h, h, -h)) + float(hsqrt(half(4 * one)))', 2.75],
  ['float(__hmax(missing, h))', 1.5],
  ['__hne(missing, h) + 2 * __hneu(missing, h) + 4 * (h > -h)', 6],
  ['__high2float(__hfma2(pair, pair, __lowhigh2highlow(pair)))', 10],
  ['__half22float2(pair + __half2half2(h)).x', 2.5],
  ['__hgt2_mask(pair, __float2half2_rn(2))', 0xffff0000],
  ['__bfloat162float(__float2bfloat16(257 * one)) + float(nv_bfloat16(259 * one))', 256 + 260],
  ['__bfloat1622float2(__hmul2(brains, brains)).y', 2 ** 120],
  ['(*(volatile half*)&spare = __half_raw(h), float(spare))', 1.5],
  ['10 * sizeof(half) + alignof(nv_bfloat162)', 24],
  ['M_PI * one + FLT_EPSILON', Math.PI + 2 ** -23],
  ['std::uint8_t(257 * one) + INT_MIN + 0.0 + UINT16_MAX', 1 - 2 ** 31 + 65535],
  ['std::numeric_limits<short>::lowest() + std::numeric_limits<unsigned char>::max()', -32768 + 255],
  ['std::fmax(-std::numeric_limits<float>::infinity(), std::sqrt(4 * one))', 2],
  ['uint(-1) + 0.0 + ushort(-1)', 2 ** 32 - 1 + 65535],
  ['RAND_MAX - sizeof(ulong) - sizeof PRIu64', 2 ** 31 - 1 - 8 - 4],
  ['CUDART_VERSION >= 12000 && CUDA_VERSION == CUDART_VERSION', 1],
  ['std::min(2, std::max(1, 3)) + std::is_same<int32_t, int>::value', 3],
];

const C_HEADERS = 'assert float inttypes limits math stddef stdint stdio stdlib string'.split(' ');
const HEADERS = [
  ...C_HEADERS.flatMap((name) => [`${name}.h`, `c${name}`]),
  ...['algorithm', 'limits', 'type_traits', 'utility'],
  ...['cuda.h', 'cuda_runtime.h', 'device_launch_parameters.h', 'cuda_fp16.h', 'cuda_bf16.h'],
];

const evaluate = await Kernel.compile({
  name: 'evaluate',
  params: ['float32', 'float64*', 'float16*'],
  source: `${HEADERS.map((name) => `#include <${name}>`).join('\n')}
    extern "C" __global__ void evaluate(float one, double* out, half* sum) {
      const half h = 1.5f * one, missing = NAN;
      half spare;
      spare = __half_raw{0};
      const half2 pair = __floats2half2_rn(one, 3);
      const nv_bfloat162 brains = __floats2bfloat162_rn(one, 0x1p60f);
      atomicAdd(sum, __shfl_xor_sync(~0u, __int2half_rn(threadIdx.x), 1));
      if (threadIdx.x != 0) return;
      ${numbers.map(([source]) => `*out++ = ${source};`).join('\n')}
    }`,
});

/** What thread `t` of a block of 16 by 8 gets. */
const collectives: [source: string, valueAt: (t: number) => number][] = [
  ['block.size() + block.thread_index().y', (t) => 128 + (t >> 4)],
  [
    '100 * eight.meta_group_size() + 10 * eight.meta_group_rank() + eight.thread_rank()',
    (t) => 400 + 10 * ((t >> 3) % 4) + (t % 8),
  ],
  ['eight.shfl(t, 3)', (t) => t - (t % 8) + 3],
  ['eight.shfl_down(t, 2) + eight.shfl_up(t, 1)', (t) => (t % 8 < 6 ? t + 2 : t) + (t % 8 ? t - 1 : t)],
  ['warp.shfl_xor(make_int4(0, 0, 0, t), 5).w', (t) => t ^ 5],
  ['eight.ballot(t % 4 == 1)', () => 0x22],
  ['10 * eight.any(t == 9) + eight.all(t != 9)', (t) => (t >> 3 === 1 ? 10 : 1)],
  ['eight.match_any(t / 4)', (t) => (t % 8 < 4 ? 0x0f : 0xf0)],
  ['cg::reduce(warp, 0.5f * t, cg::plus<float>())', (t) => 512 * (t >> 5) + 248],
  ['cg::reduce(eight, t, cg::greater<int>())', (t) => t | 7],
  ['cg::reduce(wide, t, cg::plus<int>())', (t) => 4096 * (t >> 6) + 2016],
  ['t < 64 ? wide.shfl(t, 40) : wide.any(t == 127)', (t) => (t < 64 ? 40 : 1)],
  [
    '100 * cg::inclusive_scan(warp, 1) + cg::exclusive_scan(eight, 2)',
    (t) => 100 * ((t % 32) + 1) + 2 * (t % 8),
  ],
  ['neighbourIn(block, t)', (t) => t ^ 64],
  ['neighbourIn(cg::tiled_partition(block, 4), t)', (t) => t ^ 2],
  ['t % 2 ? countActive() : 1', () => 1],
];

const cooperate = await Kernel.compile({
  name: 'cooperate',
  params: ['float64*'],
  source: `#include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    namespace cg = cooperative_groups;
    __device__ int neighbourIn(cg::thread_group group, int t) {
      __shared__ int values[128];
      values[t] = t;
      group.sync();
      const int found = values[t ^ group.size() / 2];
      cg::sync(group);
      return found;
    }
    __device__ bool countActive() {
      const cg::coalesced_group active = cg::coalesced_threads();
      return cg::reduce(active, 1, cg::plus<int>()) == active.size() && active.size() <= 16;
    }
    extern "C" __global__ void cooperate(double* out) {
      __shared__ cg::block_tile_memory<128> scratch;
      const cg::thread_block block = cg::this_thread_block(scratch);
      const auto wide = cg::tiled_partition<64>(block);
      const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
      const auto eight = cg::tiled_partition<8>(warp);
      const int t = block.thread_rank();
      ${collectives.map(([source], row) => `out[${128 * row} + t] = ${source};`).join('\n')}
    }`,
});

afterAll(() => Promise.all([evaluate.close(), cooperate.close()]));

describe.each([
  ['the host', host],
  ['a device', ExecPlace.device(0)],
])('a kernel at %s', (_, place) => {
  test('has 16-bit floats and the common headers', async () => {
    const scheduler = newScheduler();
    const out = scheduler.data({ dtype: 'float64', shape: [numbers.length] });
    const [sum, expected] = [0, 496].map((fill) => scheduler.data({ dtype: 'float16', shape: [1], fill }));
    scheduler.on(place).launch(evaluate, { grid: 1, block: 32 }, 1, out.write(), sum.readWrite());

    const values = await out.get();
    expect(numbers.map(([source], i) => [source, values[i]])).toEqual(numbers);
    expect(await sum.get()).toEqual(await expected.get());
  });

  test('has cooperative groups of blocks and tiles', async () => {
    const scheduler = newScheduler();
    const out = scheduler.data({ dtype: 'float64', shape: [collectives.length, 128] });
    scheduler.on(place).launch(cooperate, { grid: 1, block: [16, 8] }, out.write());

    const values = await out.get();
    for (const [row, [source, valueAt]] of collectives.entries()) {
      const expected = Float64Array.from({ length: 128 }, (_, t) => valueAt(t));
      expect(values.slice(128 * row, 128 * (row + 1)), source).toEqual(expected);
    }
  });
});

const buildForHost = (text: string, options: string[] = []) =>
  addon.buildForHost({ text, name: 'k', options, headers: [] });

test.each([
  ['<cub/cub.cuh>', '#include <cub/cub.cuh>', ''],
  ['<mma.h>', '#include <mma.h>', ''],
  ['<tuple>', '#include <tuple>', ''],
  ['<cooperative_groups/memcpy_async.h>', '#include <cooperative_groups/memcpy_async.h>', ''],
  ['`this_grid`', '#include <cooperative_groups.h>', 'cooperative_groups::this_grid().sync();'],
  ['`cluster_group`', '#include <cooperative_groups.h>', 'void f(cooperative_groups::cluster_group);'],
])('the CPU refuses %s by name', async (name, include, body) => {
  const build = buildForHost(`${include}\n__global__ void k() { ${body} }`);
  await expectRejection(build, 'UNSUPPORTED', new RegExp(`${name} needs a GPU`));
});

test('a type whose header is not included is a mistake in the source', async () => {
  await expectRejection(buildForHost('__global__ void k(half* x) {}'), 'COMPILE_FAILED', /half/);
});

test("an include path replaces a C header, but not one of CUDA's", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'execplace-include-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'math.h'), 'using Own = char[3];');
  writeFileSync(join(folder, 'cuda_fp16.h'), '#error this one is for a GPU');
  const text =
    '#include <math.h>\n#include <cuda_fp16.h>\nstruct Wrapped { Own own; };\n__global__ void k(Wrapped, half) {}';
  expect((await buildForHost(text, [`-I${folder}`])).parameterSizes).toEqual([3, 2]);
});
