// The bulk filter's launches, for one image after another.
import { type Data, type Executor, type GpuPlace, Kernel, type Token, type Workspace } from 'execplace';
import type { Layout } from '../files/codec.js';
import type { Settings } from '../settings.js';
import { readSource } from './source.js';

export type FilterKernels = Awaited<ReturnType<typeof compileFilter>>;
export type ImageData = Data<'uint8' | 'uint16'>;

export async function compileFilter({ window: { search, patch } }: Settings) {
  const code = { source: await readSource('filter.cu'), options: [`-DSEARCH=${search}`, `-DPATCH=${patch}`] };
  const [layout, band] = [{ bytes: 16 }, { bytes: 8 }];
  const [unpack, denoise, finish] = await Promise.all([
    Kernel.compile({ ...code, name: 'unpack', params: [layout, band, 'const void*', 'float32*'] }),
    Kernel.compile({
      ...code,
      name: 'denoise',
      params: [layout, band, 'int32', 'const float32*', 'float32*', 'float32*'],
    }),
    Kernel.compile({
      ...code,
      name: 'finish',
      params: [layout, band, 'const float32*', 'const void*', 'void*'],
    }),
  ]);
  return { unpack, denoise, finish };
}

export function descriptionOf({ width, height, channels, bits }: Layout) {
  return { dtype: bits === 16 ? 'uint16' : 'uint8', shape: [height, width, channels] } as const;
}

/** All images share one set of scratch data, which has room for the largest of `layouts` and closes with `owner`. */
export class Filter {
  readonly #kernels: FilterKernels;
  readonly #settings: Settings;
  readonly #planes: Data<'float32'>;
  readonly #totals: Data<'float32'>;
  readonly #clean: Data<'float32'>;
  /** Makes the launches one chain, on one stream. An urgent request finds slices in flight on each stream that is used. */
  readonly #order: Token;

  constructor(owner: Workspace, kernels: FilterKernels, settings: Settings, layouts: readonly Layout[]) {
    this.#kernels = kernels;
    this.#settings = settings;
    const scratch = (lengthFor: (layout: Layout) => number) => {
      const length = layouts.reduce((most, layout) => Math.max(most, lengthFor(layout)), 1);
      return owner.data({ dtype: 'float32', shape: [length], fill: 0 });
    };
    this.#planes = scratch((layout) => (1 + coloursOf(layout)) * this.#paddedAreaOf(layout));
    this.#totals = scratch(() => 4 * settings.bandPixels);
    this.#clean = scratch((layout) => coloursOf(layout) * layout.width * layout.height);
    this.#order = owner.token();
  }

  submit(gpu: Executor<GpuPlace>, layout: Layout, original: ImageData, result: ImageData): void {
    const { unpack, denoise, finish } = this.#kernels;
    const { search } = this.#settings.window;
    const [planes, totals, clean] = [this.#planes, this.#totals, this.#clean];
    const image = Int32Array.of(layout.width, layout.height, layout.channels, layout.bits);
    const order = this.#order.readWrite();

    for (const { threads, band } of this.#bandsOf(this.#paddedAreaOf(layout))) {
      gpu.launch(unpack, threads, image, band, original.read(), planes.readWrite(), order);
    }
    const bands = this.#bandsOf(layout.width * layout.height);
    for (const { threads, band } of bands) {
      for (let dy = -search; dy <= search; dy++) {
        gpu.launch(
          denoise,
          threads,
          image,
          band,
          dy,
          planes.read(),
          totals.readWrite(),
          clean.readWrite(),
          order,
        );
      }
    }
    for (const [index, { threads, band }] of bands.entries()) {
      const output = index === 0 ? result.write() : result.readWrite();
      gpu.launch(finish, threads, image, band, clean.read(), original.read(), output, order);
    }
  }

  #paddedAreaOf({ width, height }: Layout): number {
    const { search, patch } = this.#settings.window;
    return (width + 2 * (search + patch)) * (height + 2 * (search + patch));
  }

  /** Divides the pixels into nearly equal bands, and gives each a thread for every pixel. */
  #bandsOf(pixels: number) {
    const length = Math.ceil(pixels / this.#settings.bandPixels);
    const edge = (index: number) => Math.floor((index * pixels) / length);
    return Array.from({ length }, (_, index) => {
      const count = edge(index + 1) - edge(index);
      return {
        threads: { grid: Math.ceil(count / 256), block: 256 },
        band: Int32Array.of(edge(index), count),
      };
    });
  }
}

function coloursOf({ channels }: Layout): number {
  return channels < 3 ? 1 : 3;
}
