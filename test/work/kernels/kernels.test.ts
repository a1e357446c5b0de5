import { ExecPlace, Kernel } from 'execplace';
import { describe, expect, test } from 'vitest';
import { addon } from '../../../native/binding.js';
import { compileForDevice } from '../../../src/work/kernels/compiler.js';
import { parametersIn } from '../../../src/work/kernels/ptx.js';
import {
  compileAdd,
  counter,
  expectRejection,
  expectThrow,
  host,
  isPending,
  newGate,
  newScheduler,
  one,
  read,
} from '../../support/fixtures.js';

const device = ExecPlace.device(0);
const source = 'extern "C" __global__ void put(int* x, int value) { *x = value; }';
const put = { name: 'put', params: ['int32*', 'int32'], source };

test.each([host, device])('every kind of argument arrives at %s, as it was at the call', async (place) => {
  const kernel = await Kernel.compile({
    name: 'echo',
    params: [
      'float64*',
      'uint64*',
      'int8',
      'uint16',
      'bool',
      'int64',
      'float32',
      'uint64',
      { bytes: 6 },
      'float64',
      'float16',
      'const void*',
    ],
    source: `struct Three { short v[3]; };
      extern "C" __global__ void echo(double* out, unsigned long long* wide, signed char a, unsigned short b, bool c,
                                      long long d, float e, unsigned long long f, Three g, double h, unsigned short i, const void* j) {
        double all[] = {double(a), double(b), double(c), double(d), e, double(g.v[2]), h, double(i), double(j == 0), double(gridDim.y)};
        for (int k = 0; k < 10; ++k) if (blockIdx.y == 0) out[k] = all[k];
        if (blockIdx.y == 0) *wide = f;
      }`,
  });
  const scheduler = newScheduler();
  const out = scheduler.data({ dtype: 'float64', shape: [10] });
  const wide = scheduler.data({ dtype: 'uint64', shape: [] });
  const [three, geometry] = [Int16Array.of(0, 1, 2, -3).subarray(1), { grid: [1, 3], block: 1 }];
  scheduler
    .on(place)
    .launch(
      kernel,
      geometry,
      out.write(),
      wide.write(),
      -5,
      65535,
      true,
      -(2 ** 40),
      0.5,
      2n ** 64n - 1n,
      three,
      0.1,
      1,
      null,
    );
  three.fill(0);
  geometry.grid[1] = 1;
  expect([...(await out.get())]).toEqual([-5, 65535, 1, -(2 ** 40), 0.5, -3, 0.1, 0x3c00, 1, 3]);
  expect(await read(wide)).toBe(2n ** 64n - 1n);
});

test.each([host, device])('a zero grid does nothing at %s', async (place) => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  await scheduler.on(place).launch(await Kernel.compile(put), { grid: [4, 0], block: 1 }, x.readWrite(), 1)
    .done;
  expect(await read(x)).toBe(0);
});

test('dynamic shared memory goes beyond 48 KiB', async () => {
  const kernel = await Kernel.compile({
    name: 'far',
    params: ['int32*'],
    source:
      'extern "C" __global__ void far(int* x) { extern __shared__ int s[]; volatile int* p = s; p[15000] = 3; *x = p[15000]; }',
  });
  const scheduler = newScheduler();
  const x = counter(scheduler);
  scheduler.on(device).launch(kernel, { ...one, sharedBytes: 64 * 1024 }, x.write());
  expect(await read(x)).toBe(3);
});

describe('compile', () => {
  test("an error carries the compiler's log", async () => {
    const broken = {
      ...put,
      source: 'extern "C" __global__ void put(int* x, int value) {\n  *x = missing;\n}',
    };
    await expectRejection(
      Kernel.compile(broken),
      'COMPILE_FAILED',
      /kernel 'put'[\s\S]*kernel\.cu[(:]2[\s\S]*missing/,
    );
    await expectRejection(Kernel.compile({ ...put, name: 'other' }), 'COMPILE_FAILED', /other/);
    await expectRejection(Kernel.compile({ ...put, options: ['--nonsense'] }), 'COMPILE_FAILED', /nonsense/);
  });

  test('params are held against the kernel', async () => {
    await expectRejection(
      Kernel.compile({ ...put, params: ['int32*'] }),
      'INVALID_ARGUMENT',
      /has 2 parameters, but params lists 1/,
    );
    await expectRejection(
      Kernel.compile({ ...put, params: ['int32*', 'int64'] }),
      'INVALID_ARGUMENT',
      /parameter 1 has 4 bytes.*int64, has 8/,
    );
  });

  test.each([
    { params: ['float'] },
    { params: ['void'] },
    { params: ['const int32'] },
    { params: [{ bytes: 0 }] },
    { params: undefined },
    { source: '' },
    { source: `${source}\0` },
    { name: 7 },
    { options: '-DA' },
    { headers: new Map() },
    { header: {} },
  ])('%j is refused by name', async (change) => {
    await expectRejection(Kernel.compile({ ...put, ...change }), 'INVALID_ARGUMENT', Object.keys(change)[0]);
  });

  test.each([host, device])('source as Windows saves it runs at %s', async (place) => {
    const saved = `\uFEFF// größer\r\n#define PUT(x) \\\r\n  *x = value\r\n${source.replace('*x = value', '\r\n\tPUT(x)')}`;
    const scheduler = newScheduler();
    const x = counter(scheduler);
    scheduler.on(place).launch(await Kernel.compile({ ...put, source: saved }), one, x.write(), 6);
    expect(await read(x)).toBe(6);
  });
});

describe('load', () => {
  const compileImage = () =>
    compileForDevice(
      { text: source, name: 'put', options: [], headers: [] },
      addon.deviceLimits(0).capability,
    );

  test('a cubin runs at GPU places only, and is checked like source', async () => {
    const { cubin: image } = await compileImage();
    await expectRejection(
      Kernel.load({ image, name: 'get', params: put.params }),
      'INVALID_ARGUMENT',
      /no kernel of that name/,
    );
    await expectRejection(
      Kernel.load({ image, name: 'put', params: [] }),
      'INVALID_ARGUMENT',
      /has 2 parameters/,
    );
    const loading = Kernel.load({ image, name: 'put', params: put.params });
    image.fill(0);
    const kernel = await loading;

    const scheduler = newScheduler();
    const x = counter(scheduler);
    expectThrow(
      () => scheduler.on(host).launch(kernel, one, x.write(), 1),
      'UNSUPPORTED',
      /needs its source/,
    );
    await expectRejection(kernel.prepare(host), 'UNSUPPORTED');
    scheduler.on(device).launch(kernel, one, x.write(), 8);
    expect(await read(x)).toBe(8);
  });

  test('bytes that are no image are refused', async () => {
    await expectRejection(
      Kernel.load({ image: Uint8Array.of(1, 2, 3), name: 'put', params: [] }),
      'COMPILE_FAILED',
      /INVALID_IMAGE/,
    );
    await expectRejection(
      Kernel.load({ image: new Uint8Array(0), name: 'put', params: [] }),
      'INVALID_ARGUMENT',
    );
  });

  test('parameter sizes are read from PTX', () => {
    const ptx = `.entry k2() {} // .entry k(.param .u8 a)
      .visible .entry k(.param .u64 .ptr .global .align 4 a, /* (,) */ .param .align 8 .b8 b[24],
        .param .f32 c, .param .s16 d) {}
      .entry textured(.param .texref t) {}`;
    expect(
      ['k', 'k2', 'textured', 'absent'].map((name) => parametersIn(ptx, name)?.map(({ bytes }) => bytes)),
    ).toEqual([[8, 24, 4, 2], [], undefined, undefined]);
  });
});

test('close waits for the tasks that are submitted, and refuses new ones', async () => {
  const add = await compileAdd();
  const scheduler = newScheduler();
  const [gate, x] = [newGate(), counter(scheduler)];
  scheduler.on(host).run([x.readWrite()], () => gate.opened);
  for (const place of [device, host]) scheduler.on(place).launch(add, one, x.readWrite(), 1);
  const closed = add.close();
  expectThrow(() => scheduler.on(device).launch(add, one, x.readWrite(), 1), 'CLOSED', /kernel 'add'/);
  expect(await isPending(closed)).toBe(true);
  gate.open();
  await Promise.all([closed, add[Symbol.asyncDispose]()]);
  expect(await read(x)).toBe(2);
});

test('close waits for no host task that is not ahead of a launch, so a body may call it', async () => {
  const add = await compileAdd();
  const scheduler = newScheduler();
  const x = counter(scheduler);
  scheduler.on(device).launch(add, one, x.readWrite(), 1);
  await scheduler.on(host).run([], () => add.close()).done;
  expect(await read(x)).toBe(1);
});
