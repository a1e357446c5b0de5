// Kernel files as people write them, from styles/. All compile with each real NVRTC and run on a GPU. The simulator runs
// those that it can, and names what it lacks for the others.
import { readFileSync } from 'node:fs';
import {
  ExecPlace,
  type Executor,
  type GpuPlace,
  Kernel,
  KernelModule,
  type Param,
  type Scheduler,
} from 'execplace';
import { describe, expect, test } from 'vitest';
import { isSimulated } from '../../support/driver.js';
import { expectRejection, newScheduler, split } from '../../support/fixtures.js';
import { describeEachNvrtc } from '../../support/nvrtc.js';

interface Style {
  file: string;
  name: string;
  params: Param[];
  /** What the simulator's refusal names. */
  needs?: string;
  check(kernel: Kernel, scheduler: Scheduler, gpu: Executor, place: GpuPlace): Promise<void>;
}

const sourceOf = (file: string) => readFileSync(new URL(`styles/${file}`, import.meta.url), 'utf8');

const range = (length: number) => [...Array(length).keys()];
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Scattered integers from `-most` to `most`. Small ones add and multiply exactly, in any order and precision. */
function integers(length: number, most: number): number[] {
  let state = length;
  return range(length).map(() => {
    state = (state * 48271) % (2 ** 31 - 1);
    return (state % (2 * most + 1)) - most;
  });
}

function mapRows(values: number[], width: number, change: (row: number[]) => number[]): number[] {
  return range(values.length / width).flatMap((row) => change(values.slice(row * width, (row + 1) * width)));
}

function inclusiveSums(values: number[]): number[] {
  let total = 0;
  return values.map((value) => (total += value));
}

function product(a: number[], b: number[], n: number, k: number): number[] {
  return mapRows(a, k, (row) => range(n).map((column) => sum(row.map((x, i) => x * b[i * n + column]))));
}

/** For zero and normal numbers. */
const fromHalf = (bits: number) =>
  bits && (bits >> 15 ? -1 : 1) * (1024 + (bits & 1023)) * 2 ** (((bits >> 10) & 31) - 25);
const fromBfloat = (bits: number) => new Float32Array(Uint32Array.of(bits << 16).buffer)[0];

const floats = (scheduler: Scheduler, values: number[], dtype = 'float32') =>
  scheduler.data(Float32Array.from(values), { dtype });
const output = (scheduler: Scheduler, length: number, dtype = 'float32') =>
  scheduler.data({ dtype, shape: [length] });

/** Shows the first few that are wrong, with their indices. */
function expectValues(actual: ArrayLike<number>, expected: number[], { absolute = 0, relative = 0 } = {}) {
  const wrong = expected.flatMap((value, index) =>
    Math.abs(actual[index] - value) <= absolute + relative * Math.abs(value)
      ? []
      : { index, actual: actual[index], expected: value },
  );
  expect(actual.length).toBe(expected.length);
  expect(wrong.slice(0, 5)).toEqual([]);
}

const styles: Style[] = [
  {
    file: 'half_product.cu',
    name: 'halfProduct',
    params: ['const float16*', 'const float16*', 'float16*', 'int32', 'int32', 'int32'],
    async check(kernel, scheduler, gpu) {
      const [m, n, k] = [20, 35, 41];
      const [a, b] = [integers(m * k, 4), integers(k * n, 4)];
      const inputs = [a, b].map((values) => floats(scheduler, values, 'float16').read());
      const c = output(scheduler, m * n, 'float16');
      gpu.launch(kernel, { grid: [3, 2], block: [16, 16] }, ...inputs, c.write(), m, n, k);
      expectValues(Array.from(await c.get(), fromHalf), product(a, b, n, k));
    },
  },
  {
    file: 'wmma_product.cu',
    name: 'wmmaProduct',
    params: ['const float16*', 'const float16*', 'float32*', 'int32', 'int32', 'int32'],
    needs: 'mma.h',
    async check(kernel, scheduler, gpu) {
      const [m, n, k] = [48, 80, 64];
      const [a, b] = [integers(m * k, 4), integers(k * n, 4)];
      const inputs = [a, b].map((values) => floats(scheduler, values, 'float16').read());
      const c = output(scheduler, m * n);
      gpu.launch(kernel, { grid: [3, 2], block: [64, 2] }, ...inputs, c.write(), m, n, k);
      expectValues(await c.get(), product(a, b, n, k));
    },
  },
  {
    file: 'layer_norm.cu',
    name: 'layerNorm',
    params: ['const float32*', 'const float32*', 'const float32*', 'float32*', 'int32', 'int32', 'float32'],
    async check(kernel, scheduler, gpu) {
      const [rows, width, epsilon] = [7, 100, 0.25];
      const x = integers(rows * width, 9);
      const [gamma, beta] = [integers(width, 3), range(width).map((i) => i / 16)];
      const inputs = [x, gamma, beta].map((values) => floats(scheduler, values).read());
      const y = output(scheduler, x.length);
      gpu.launch(kernel, { grid: 2, block: 128 }, ...inputs, y.write(), rows, width, epsilon);
      const expected = mapRows(x, width, (row) => {
        const centred = row.map((value) => value - sum(row) / width);
        const deviation = Math.sqrt(sum(centred.map((value) => value ** 2)) / width + epsilon);
        return centred.map((value, i) => (value / deviation) * gamma[i] + beta[i]);
      });
      expectValues(await y.get(), expected, { absolute: 1e-4 });
    },
  },
  {
    file: 'softmax.cu',
    name: 'softmax',
    params: ['const bfloat16*', 'bfloat16*', 'int32'],
    async check(kernel, scheduler, gpu) {
      const [rows, width] = [3, 300];
      // Their exponentials overflow a float, unless the largest is subtracted first.
      const x = integers(rows * width, 8).map((value) => 100 + value / 2);
      const [logits, y] = [floats(scheduler, x, 'bfloat16'), output(scheduler, x.length, 'bfloat16')];
      gpu.launch(kernel, { grid: rows, block: 128, sharedBytes: 16 }, logits.read(), y.write(), width);
      const expected = mapRows(x.map(Math.exp), width, (row) => row.map((value) => value / sum(row)));
      expectValues(Array.from(await y.get(), fromBfloat), expected, { relative: 2 ** -7 });
    },
  },
  {
    file: 'gelu.cu',
    name: 'gelu',
    params: ['const float32*', 'float32*', 'uint64'],
    async check(kernel, scheduler, gpu) {
      const x = integers(2051, 256).map((value) => value / 64);
      const y = output(scheduler, x.length);
      gpu.launch(kernel, { grid: 3, block: 64 }, floats(scheduler, x).read(), y.write(), x.length);
      const gelu = (v: number) => (v / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (v + 0.044715 * v ** 3)));
      expectValues(await y.get(), x.map(gelu), { absolute: 1e-5 });
    },
  },
  {
    file: 'transpose.cu',
    name: 'linalg::transpose<std::int16_t, 32>',
    params: ['const int16*', 'int16*', 'uint32', 'uint32'],
    async check(kernel, scheduler, gpu) {
      const [rows, columns] = [45, 70];
      const [x, y] = [Int16Array.from(range(rows * columns)), output(scheduler, rows * columns, 'int16')];
      gpu.launch(
        kernel,
        { grid: [3, 2], block: [32, 8] },
        scheduler.data(x).read(),
        y.write(),
        rows,
        columns,
      );
      const expected = range(columns).flatMap((column) =>
        range(rows).map((row) => x[row * columns + column]),
      );
      expectValues(await y.get(), expected);
    },
  },
  {
    file: 'block_scan.cu',
    name: 'scanRows<128, 4>',
    params: ['const int32*', 'int32*', 'int32'],
    needs: 'cub/block/block_scan.cuh',
    async check(kernel, scheduler, gpu) {
      const [rows, width] = [5, 1301];
      const x = integers(rows * width, 1000);
      const [values, y] = [scheduler.data(Int32Array.from(x)), output(scheduler, x.length, 'int32')];
      gpu.launch(kernel, { grid: rows, block: 128 }, values.read(), y.write(), width);
      const expected = mapRows(x, width, (row) => inclusiveSums([0, ...row.slice(0, -1)]));
      expectValues(await y.get(), expected);
    },
  },
  {
    file: 'radix_sort.cu',
    name: 'sortRuns',
    params: ['int32*'],
    needs: 'cub/cub.cuh',
    async check(kernel, scheduler, gpu) {
      const x = integers(5 * 512, 1e9);
      const keys = scheduler.data(Int32Array.from(x));
      gpu.launch(kernel, { grid: 5, block: 128 }, keys.readWrite());
      const expected = mapRows(x, 512, (run) => run.sort((a, b) => a - b));
      expectValues(await keys.get(), expected);
    },
  },
  {
    file: 'grid_scan.cu',
    name: 'gridScan',
    params: ['int32*', 'int32*', 'int32'],
    needs: 'grid_group',
    async check(kernel, scheduler, gpu, place) {
      const x = integers(300_001, 1000);
      const [values, scratch] = [scheduler.data(Int32Array.from(x)), output(scheduler, x.length, 'int32')];
      const geometry = { grid: kernel.occupancy(place, { block: 256 }), block: 256, cooperative: true };
      gpu.launch(kernel, geometry, values.readWrite(), scratch.write(), x.length);
      expectValues(await values.get(), inclusiveSums(x));
    },
  },
  {
    file: 'cluster_sum.cu',
    name: 'subtractRowSums',
    params: ['int32*', 'int32'],
    needs: 'cluster_group',
    async check(kernel, scheduler, gpu) {
      const [rows, width] = [9, 700];
      const x = integers(rows * width, 1000);
      const values = scheduler.data(Int32Array.from(x));
      gpu.launch(kernel, { grid: 4 * rows, block: 64, cluster: 4 }, values.readWrite(), width);
      const expected = mapRows(x, width, (row) => row.map((value) => value - sum(row)));
      expectValues(await values.get(), expected);
    },
  },
  {
    file: 'histogram.cu',
    name: 'histogram',
    params: ['const uint8*', 'uint32*', 'int32'],
    needs: 'cuda/atomic',
    async check(kernel, scheduler, gpu) {
      const bytes = Uint8Array.from(integers(50_000, 200));
      const counts = scheduler.data(new Uint32Array(256));
      gpu.launch(
        kernel,
        { grid: 40, block: 128 },
        scheduler.data(bytes).read(),
        counts.readWrite(),
        bytes.length,
      );
      const expected = Array(256).fill(0);
      for (const byte of bytes) expected[byte]++;
      expectValues(await counts.get(), expected);
    },
  },
  {
    file: 'async_copy.cu',
    name: 'reverseRows',
    params: ['const float32*', 'float32*', 'int32'],
    needs: 'cooperative_groups/memcpy_async.h',
    async check(kernel, scheduler, gpu) {
      const [rows, width] = [6, 1001];
      const [x, y] = [range(rows * width), output(scheduler, rows * width)];
      const geometry = { grid: rows, block: 128, sharedBytes: 4 * width };
      gpu.launch(kernel, geometry, floats(scheduler, x).read(), y.write(), width);
      const expected = mapRows(x, width, (row) => row.reverse());
      expectValues(await y.get(), expected);
    },
  },
];

const places: [string, () => Promise<GpuPlace>][] = [
  ['the device', async () => ExecPlace.device(0)],
  ['16 SMs', async () => (await split([16]))[0]],
];

describeEachNvrtc((compile) => {
  test.each(styles)('$file compiles to a cubin', async ({ file, name }) => {
    const { cubin } = await compile({ text: sourceOf(file), name });
    expect(Buffer.from(cubin).toString('latin1', 0, 4)).toBe('\x7fELF');
  });
});

describe.each(styles)('$file', ({ file, name, params, needs, check }) => {
  const compile = () => Kernel.compile({ source: sourceOf(file), name, params });

  if (isSimulated && needs) {
    test(`is refused by the simulator, which lacks ${needs}`, async () => {
      await expectRejection(compile(), 'UNSUPPORTED', new RegExp(`${needs}.* needs a GPU`));
    });
    return;
  }

  test.each(places)('gives the right values on %s', async (_, open) => {
    const place = await open();
    const scheduler = newScheduler({ debug: isSimulated });
    const kernel = await compile();
    await check(kernel, scheduler, scheduler.on(place), place);
    await kernel.close();
  });
});

describe("'convolution.cu'", () => {
  const [source, name] = [sourceOf('convolution.cu'), 'convolve'];

  describeEachNvrtc((compile) => {
    test('compiles, with its taps in constant memory', async () => {
      expect((await compile({ text: source, name })).ptx).toMatch(/\.const .*taps\[28\]/);
    });
  });

  test.each(places)('follows its taps as they change, on %s', async (_, open) => {
    const place = await open();
    const scheduler = newScheduler({ debug: isSimulated });
    const module = await KernelModule.compile({ source });
    const kernel = await module.kernel({ name, params: ['const float32*', 'float32*', 'int32'] });
    const taps = scheduler.global(module, 'taps', { dtype: 'float32', shape: [7] });
    const x = integers(1000, 100);
    const signal = floats(scheduler, x);

    const filters = [range(7), [3, 0, -2, 5, 1, -7, 4]];
    const results = filters.map((filter) => {
      const y = output(scheduler, x.length);
      taps.set(Float32Array.from(filter));
      scheduler
        .on(place)
        .launch(kernel, { grid: 8, block: 128 }, signal.read(), y.write(), x.length, taps.read());
      return y.get();
    });
    for (const [index, filter] of filters.entries()) {
      const expected = x.map((_, i) => sum(filter.map((tap, j) => tap * (x[i + 3 - j] ?? 0))));
      expectValues(await results[index], expected);
    }
    await scheduler.close();
    await module.close();
  });
});
