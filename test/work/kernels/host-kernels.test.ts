import { ExecPlace, Kernel, Scheduler } from 'execplace';
import { afterAll, afterEach, beforeEach, describe, expect, test } from 'vitest';

// Every kernel that runs here is valid CUDA, so that a GPU checks the values expected of the CPU.

const geometry = await Kernel.compile({
  name: 'geometry',
  params: ['uint32*'],
  source: `extern "C" __global__ void geometry(unsigned* out) {
    unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    if (thread % 3 == 0) __nanosleep(100);
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] =
        100000 * blockIdx.z + 10000 * blockIdx.y + 1000 * blockIdx.x +
        100 * threadIdx.z + 10 * threadIdx.y + threadIdx.x;
  }`,
});

const scale = await Kernel.compile({
  name: 'math::scale<float, 2>',
  params: [{ bytes: 16 }, 'int8', 'const float32*', 'float32*'],
  options: [
    '-DFACTOR=float',
    '--define-macro=BIAS=100',
    '-DGONE',
    '-UGONE',
    '--std=c++17',
    '--use_fast_math',
  ],
  headers: { 'math/affine.h': 'struct __align__(16) Affine { FACTOR factor; double offset; };' },
  source: `#include "math/affine.h"
    #if defined(GONE) || !defined(__CUDACC__) || !defined(__CUDACC_RTC__) || __CUDA_ARCH__ < 700
    #error wrong macros
    #endif
    __constant__ int steps[] = {0, 1000, 2000};
    namespace math {
    __device__ __forceinline__ float apply(const Affine& f, float x) { return f.factor * x + f.offset; }
    template <class Real, int step>
    __global__ void __launch_bounds__(32)
    scale(const __grid_constant__ Affine f, signed char sign, const Real* __restrict__ in, Real* out) {
      out[threadIdx.x] = sign * (apply(f, __ldg(in + threadIdx.x)) + BIAS + steps[step]);
    }
    }`,
});

const blockSum = await Kernel.compile({
  name: 'blockSum',
  params: ['const int32*', 'int32*'],
  source: `extern "C" __global__ void blockSum(const int* in, int* out) {
    extern __shared__ int partial[];
    __shared__ int last;
    int t = threadIdx.x, value = in[blockIdx.x * blockDim.x + t];
    partial[t] = value;
    if (t == blockDim.x - 1) last = value;
    int thirds = __syncthreads_count(t % 3 == 0);
    int all = !!__syncthreads_and(t < 127) + 2 * !!__syncthreads_and(t < 128);
    int any = !!__syncthreads_or(t == 128) + 2 * !!__syncthreads_or(t == 127);
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
      if (t >= half) return;
      partial[t] += partial[t + half];
      __syncthreads();
    }
    reinterpret_cast<int4*>(out)[blockIdx.x] = make_int4(partial[0], last, thirds, 10 * all + any);
  }`,
});

const warp = await Kernel.compile({
  name: 'warp',
  params: ['uint32*'],
  source: `extern "C" __global__ void warp(unsigned* out) {
    const unsigned all = 0xffffffff, t = threadIdx.x, lane = t % warpSize;
    out += 8 * t;
    out[0] = __shfl_sync(all, t, 3, 8);
    out[1] = __shfl_up_sync(all, t, 2);
    out[2] = __shfl_down_sync(all, t + 0.5, 3, 16) * 2;
    out[3] = __shfl_xor_sync(all, 1ULL * t << 32, 5) >> 32;
    out[4] = __ballot_sync(all, lane % 4 == 0);
    out[5] = 10 * !!__any_sync(all, t == 40) + !!__all_sync(all, t != 40);
    if (lane % 2) out[6] = __shfl_sync(0xaaaaaaaa, t, 31);
    else out[6] = __shfl_sync(0x55555555, t, 0);
    __syncwarp();
    out[7] = __match_any_sync(all, lane / 16);
  }`,
});

const atomics = await Kernel.compile({
  name: 'atomics',
  params: ['int32*', 'float32*', 'float64*', 'uint64*'],
  source: `extern "C" __global__ void atomics(int* i, float* f, double* d, unsigned long long* u) {
    __shared__ int count;
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    atomicAdd_block(&count, 1);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd_system(i, count);
    atomicSub(i + 1, 2);
    atomicMin(i + 2, -t);
    atomicMax(i + 3, t);
    atomicOr(i + 4, 1 << t % 8);
    atomicInc((unsigned*)i + 5, 9);
    atomicDec((unsigned*)i + 6, 9);
    if (atomicCAS(i + 7, 0, 5) == 0) atomicAdd(i + 8, 1);
    if (atomicExch(i + 9, 7) == 0) atomicAdd(i + 8, 10);
    __threadfence();
    atomicAdd(f, 0.5f);
    atomicAdd(d, t);
    atomicAdd(u, 1ULL << 33);
  }`,
});

const expressions: [source: string, value: number][] = [
  ['sqrtf(6.25f * one) + fabs(-1.0 * one)', 3.5],
  ['rintf(1000 * rsqrtf(4.0f * one))', 500],
  ['roundf(1000 * __expf(one))', 2718],
  ['round(pow(2.0 * one, 10))', 1024],
  ['floorf(-1.5f * one) + fmaf(2, 3, one)', 5],
  ['sinpif(one) + cospi(1.0 * one)', -1],
  ['min(-one, 2u) + max(1.5f, 0.25 * one) + min(-3LL, 1LL * one)', 0.5],
  ['max(__int_as_float(0x7fc00000 * one), 2.0f)', 2],
  ['__saturatef(1.5f * one) + __saturatef(-one)', 1],
  ['10 * __float2int_rn(2.5f * one) + __float2int_rn(3.5f * one)', 24],
  ['__float2int_rd(-0.5f * one)', -1],
  ['__float2int_rz(1e20f * one)', 2 ** 31 - 1],
  ['__float2uint_rn(-5.0f * one)', 0],
  ['__float_as_int(one)', 0x3f800000],
  ['__popc(0xf0f0 * one) + __popcll(-1LL * one)', 72],
  ['100 * __clz(one - 1) + __clz(one)', 3231],
  ['__ffs(8 * one)', 4],
  ['__brev(3 * one)', 0xc0000000],
  ['__byte_perm(0x33221100 * one, 0x77665544, 0x1745)', 0x11774455],
  ['__funnelshift_l(0x80000000, one, 1)', 3],
  ['__umulhi(0x80000000, 6 * one) + __mul24(-2, one)', 1],
  ['100 * sizeof(float3) + alignof(float4) + alignof(uchar4)', 1220],
  ['sm < 1024', 1],
  ['after > before && clock64() != started', 1],
];

const evaluate = await Kernel.compile({
  name: 'evaluate',
  params: ['int32', 'float64*'],
  source: `#define READ_TIMER(t) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t))
    // asm("trap;") in a comment is harmless.
    extern "C" __global__ void evaluate(int one, double* out) {
      assert(one == 1);
      unsigned sm;
      asm ( "mov.u32  %0,%%smid;":"=r" (sm) );
      unsigned long long before, after;
      long long started = clock64();
      READ_TIMER(before);
      do { __nanosleep(1000); READ_TIMER(after); } while (after == before);
      ${expressions.map(([source]) => `*out++ = ${source};`).join('\n')}
    }`,
});

const range = (length: number) => Array.from({ length }, (_, i) => i);

let scheduler: Scheduler;
beforeEach(() => {
  scheduler = new Scheduler();
});
afterEach(() => scheduler.close());
afterAll(async () => {
  for (const kernel of [geometry, scale, blockSum, warp, atomics, evaluate]) await kernel.close();
});

describe.each([
  ['the host', () => ExecPlace.host()],
  ['a device', () => ExecPlace.device(0)],
])('a kernel at %s', (_, place) => {
  test('runs each thread of a three-dimensional grid', async () => {
    const out = scheduler.data(new Uint32Array(12 * 24));
    scheduler.on(place()).launch(geometry, { grid: [2, 3, 2], block: [4, 3, 2] }, out.write());

    const digits = (width: number) =>
      range(2).flatMap((z) => range(3).flatMap((y) => range(width).map((x) => 100 * z + 10 * y + x)));
    const expected = digits(2).flatMap((block) => digits(4).map((thread) => 1000 * block + thread));
    expect([...(await out.get())]).toEqual(expected);
  });

  test('takes a template name, options, a header and a struct', async () => {
    const affine = new DataView(new ArrayBuffer(16));
    affine.setFloat32(0, 3, true);
    affine.setFloat64(8, 0.5, true);
    const struct = new Uint8Array(affine.buffer);
    const input = scheduler.data(Float32Array.of(1, 2, 3));
    const out = scheduler.data(new Float32Array(3));
    scheduler.on(place()).launch(scale, { grid: 1, block: 3 }, struct, -1, input.read(), out.write());

    expect([...(await out.get())]).toEqual([-2103.5, -2106.5, -2109.5]);
  });

  test('shares memory across barriers that some threads leave early', async () => {
    const launch = { grid: 40, block: 128, sharedBytes: 128 * 4 };
    const input = scheduler.data(Int32Array.from(range(40 * 128)));
    const outputs = range(3).map(() => scheduler.data(new Int32Array(40 * 4)));
    for (const out of outputs) scheduler.on(place()).launch(blockSum, launch, input.read(), out.write());

    const expected = range(40).flatMap((block) => [128 * 128 * block + 127 * 64, 128 * block + 127, 43, 22]);
    for (const out of outputs) expect([...(await out.get())]).toEqual(expected);
  });

  test('shuffles and votes within each warp', async () => {
    const out = scheduler.data(new Uint32Array(64 * 8));
    scheduler.on(place()).launch(warp, { grid: 1, block: 64 }, out.write());

    const expected = range(64).flatMap((t) => [
      t - (t % 8) + 3,
      t % 32 >= 2 ? t - 2 : t,
      2 * (t % 16 < 13 ? t + 3 : t) + 1,
      t ^ 5,
      0x11111111,
      t < 32 ? 1 : 10,
      t - (t % 32) + 31 * (t % 2),
      t % 32 < 16 ? 0x0000ffff : 0xffff0000,
    ]);
    expect([...(await out.get())]).toEqual(expected);
  });

  test('loses no atomic update', async () => {
    const n = 64 * 64;
    const i = scheduler.data(new Int32Array(10));
    const f = scheduler.data(new Float32Array(1));
    const d = scheduler.data(new Float64Array(1));
    const u = scheduler.data(new BigUint64Array(1));
    scheduler
      .on(place())
      .launch(atomics, { grid: 64, block: 64 }, i.readWrite(), f.readWrite(), d.readWrite(), u.readWrite());

    expect([...(await i.get())]).toEqual([n, -2 * n, 1 - n, n - 1, 255, n % 10, 10 - (n % 10), 5, 11, 7]);
    expect([...(await f.get())]).toEqual([n / 2]);
    expect([...(await d.get())]).toEqual([(n * (n - 1)) / 2]);
    expect([...(await u.get())]).toEqual([BigInt(n) << 33n]);
  });

  test('has math, intrinsics and special registers', async () => {
    const out = scheduler.data(new Float64Array(expressions.length));
    scheduler.on(place()).launch(evaluate, { grid: 1, block: 1 }, 1, out.write());

    const values = await out.get();
    expect(expressions.map(([source], i) => [source, values[i]])).toEqual(expressions);
  });
});

describe('a kernel that cannot run at the host', () => {
  // The simulator refuses a source when it is compiled; with a GPU, the host may first see it at a launch.
  async function runAtHost(source: string, options: string[] = []) {
    const kernel = await Kernel.compile({ name: 'k', params: [], source, options });
    try {
      await scheduler.on(ExecPlace.host()).launch(kernel, { grid: 4, block: 32 }).done;
    } finally {
      await kernel.close();
    }
  }

  const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

  test('fails its task when it traps, and the process goes on', async () => {
    const source = '__global__ void k() { if (threadIdx.x == 7) __trap(); __syncthreads(); }';
    await expect(runAtHost(source)).rejects.toMatchObject({ code: 'TASK_FAILED' });
  });

  test('names the inline assembly that needs a GPU', async () => {
    const source = '__global__ void k() {\n asm volatile("membar.gl;"); }';
    await expect(runAtHost(source)).rejects.toMatchObject(failure('UNSUPPORTED', /kernel\.cu:2.*membar\.gl/));
  });

  test('points at the line of a mistake', async () => {
    const source = '__global__ void k() {\n\n int x = missing; }';
    await expect(runAtHost(source)).rejects.toMatchObject(failure('COMPILE_FAILED', /[:(]3[:)].*missing/));
  });

  test('is refused if its name is not in the source', async () => {
    await expect(runAtHost('__global__ void other() {}')).rejects.toMatchObject({ code: 'COMPILE_FAILED' });
  });

  test('passes no unknown option to the compiler', async () => {
    const run = runAtHost('__global__ void k() {}', ['-funroll-loops']);
    await expect(run).rejects.toMatchObject(failure('COMPILE_FAILED', /-funroll-loops/));
  });
});
