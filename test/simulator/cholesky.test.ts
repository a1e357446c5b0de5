// The Cholesky example, against a stand-in for its libraries. Its built files are imported, since those know
// where the kernels' source is.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ExecPlace } from 'execplace';
import koffi from 'koffi';
import { afterAll, describe, expect, test } from 'vitest';
import { residualLimitOf } from '../../dist/examples/cholesky/arithmetic.js';
import { Cholesky } from '../../dist/examples/cholesky/cholesky.js';
import { keepAtPlaces } from '../../dist/examples/cholesky/handles.js';
import { compileKernels } from '../../dist/examples/cholesky/kernels.js';
import { loadLibraries } from '../../dist/examples/cholesky/libraries.js';
import { TiledMatrix } from '../../dist/examples/cholesky/matrix.js';
import { residualOf } from '../../dist/examples/cholesky/residual.js';
import { buildStandIn } from '../support/blas/stand-in.js';
import { expectRejection, newScheduler } from '../support/fixtures.js';
import { runNode } from '../support/program.js';

const folder = mkdtempSync(join(tmpdir(), 'execplace-cholesky-'));
afterAll(() => rmSync(folder, { recursive: true }));
const asIfOnGpu = buildStandIn(folder);
const standIn = loadLibraries([folder]);
const device = ExecPlace.device(0);
const kernels = await compileKernels();

function open(size, tile, { libraries = standIn, place = device, prioritized = true } = {}) {
  const scheduler = newScheduler();
  const setting = { scheduler, place, routines: keepAtPlaces(libraries), prioritized };
  const matrix = new TiledMatrix(scheduler, size, tile);
  matrix.fill(scheduler.on(place), kernels);
  return {
    scheduler,
    matrix,
    cholesky: new Cholesky(matrix, setting),
    residual: () => residualOf(matrix, setting, kernels),
  };
}

/** Row by row, with zeros above the diagonal. */
async function lowerTriangleOf({ size, tiles }) {
  const lower = Array.from({ length: size }, () => new Array(size).fill(0));
  for (const { data, top, left, rows } of tiles) {
    for (const [index, value] of (await data.get()).entries()) {
      const [i, j] = [top + (index % rows), left + Math.floor(index / rows)];
      if (j <= i) lower[i][j] = value;
    }
  }
  return lower;
}

/** The libraries, with one call of a cuBLAS routine replaced. */
function replacing(name, ordinal, replacement) {
  let calls = 0;
  const routine = (...values) => (++calls === ordinal ? replacement : standIn.blas[name])(...values);
  return { ...standIn, blas: { ...standIn.blas, [name]: routine } };
}

test.each([
  [1, 1, true],
  [9, 9, true],
  [24, 4, true],
  [24, 4, false],
  [23, 5, true],
  [140, 130, true],
])(
  'size %i in tiles of %i, prioritized: %s, gives a factor of the matrix',
  async (size, tile, prioritized) => {
    const { matrix, cholesky, residual } = open(size, tile, { prioritized });
    const a = await lowerTriangleOf(matrix);
    expect(a.flat().filter(Boolean)).toHaveLength((size * (size + 1)) / 2);
    await cholesky.factorize();
    await cholesky.checkInfo();
    expect(await residual()).toBeLessThanOrEqual(residualLimitOf(size));

    const l = await lowerTriangleOf(matrix);
    const product = (i, j) => l[i].reduce((sum, value, p) => sum + value * l[j][p], 0);
    const errors = a.flatMap((row, i) =>
      row.slice(0, i + 1).map((value, j) => Math.abs(value - product(i, j))),
    );
    expect(Math.max(...errors)).toBeLessThan(1e-12);
  },
);

describe('a wrong factor fails the check', () => {
  test.each([
    ['trsm', 1],
    ['trsm', 10],
    ['syrk', 1],
    ['syrk', 10],
    ['gemm', 1],
    ['gemm', 10],
  ])('without %s number %i of 10', async (name, ordinal) => {
    const { cholesky, residual } = open(23, 5, { libraries: replacing(name, ordinal, () => {}) });
    await cholesky.factorize();
    expect(await residual()).toBeGreaterThan(1e6 * residualLimitOf(23));
  });

  test('with one entry off in its ninth decimal', async () => {
    const { matrix, cholesky, residual } = open(23, 5);
    await cholesky.factorize();
    const { data } = matrix.at(4, 2);
    data.set((await data.get()).map((value, index) => (index === 7 ? value + 1e-9 : value)));
    expect(await residual()).toBeGreaterThan(residualLimitOf(23));
  });
});

test('info names the first minor that is not positive definite', async () => {
  const { matrix, cholesky } = open(12, 4);
  const { data } = matrix.at(1, 1);
  data.set((await data.get()).with(2 * 4 + 2, -1));
  await cholesky.factorize();
  await expect(cholesky.checkInfo()).rejects.toThrow('minor of order 7 is not positive definite');
});

test("a library's status fails its task", async () => {
  const refused = (handle, _side, ...rest) => standIn.blas.trsm(handle, -1, ...rest);
  const { scheduler, cholesky } = open(8, 4, { libraries: replacing('trsm', 1, refused) });
  await cholesky.factorize();
  await expectRejection(scheduler.wait(), 'TASK_FAILED', /cublasDtrsm_v2 failed with status 7/);
});

test('a partition has handles of its own, which end with it', async () => {
  const liveHandles = koffi.load(join(folder, 'libcublas.so.13')).func('int standInLiveHandles()');
  const before = liveHandles();
  const partition = await device.split([16]);
  const { cholesky, residual } = open(16, 4, { place: partition.places[0] });
  await cholesky.factorize();
  expect(await residual()).toBeLessThanOrEqual(residualLimitOf(16));
  expect(liveHandles()).toBeGreaterThan(before);
  await partition.close();
  expect(liveHandles()).toBe(before);
});

test('missing libraries are named, with the remedy', () => {
  expect(() => loadLibraries([join(folder, 'empty')])).toThrow(/CUDA_PATH[\s\S]*empty\/libcublas\.so\.13/);
});

describe('as a program', () => {
  const start = (args, env = {}) => runNode(['dist/examples/cholesky/main.js', ...args], env);
  const SMALL = ['--size', '20', '--tile', '6'];

  test('it prints the times and the residual', async () => {
    const { status, stdout, stderr } = await start(SMALL, asIfOnGpu);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toMatch(/20 × 20.*6 × 6\n.*\nSecond run: .* TFLOP\/s\nRelative residual: \d\.\de-1[5-7] /);
  });

  test('it exits with 1 on a wrong factor', async () => {
    const { status, stderr } = await start(SMALL, { ...asIfOnGpu, STAND_IN_SKIPS_GEMM: '1' });
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('The factor is wrong') });
  });

  test('--help needs no GPU', async () => {
    expect(await start(['--help'])).toMatchObject({ status: 0, stdout: expect.stringContaining('--tile N') });
  });

  test.each([
    [['--size', '0'], {}, /--size takes a whole number/],
    [['--tile', '1e3'], {}, /--tile takes a whole number/],
    [['--tile', '40000'], {}, /from 1 to 32768/],
    [['--tile', '2'], {}, /--tile of at least 256/],
    [['--tiles', '2'], {}, /Unknown option '--tiles'. See --help/],
    [[], {}, /cannot run on the simulator/],
    [[], { EXECPLACE_DRIVER: 'cuda', CUDA_VISIBLE_DEVICES: '' }, /No NVIDIA GPU/],
  ])('it refuses %j with %j', async (args, env, message) => {
    expect(await start(args, env)).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  test('the benchmark accepts its factor, and no wrong one', async () => {
    const check = (env) => runNode(['dist/bench/main.js', '--check', '--only', 'cholesky'], env);
    expect(await check(asIfOnGpu)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('ok cholesky: '),
    });
    expect(await check({ ...asIfOnGpu, STAND_IN_SKIPS_GEMM: '1' })).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/value 0 is [\d.e-]+, and should be 0/),
    });
  });
});
