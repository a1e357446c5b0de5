// The bulk tenant: decode on the host, three kernels on the GPU, encode on the host.
import { ExecPlace, type GpuPlace, Kernel, type Scope } from 'execplace';
import { checkImage } from '../check/expectation.js';
import { decode, encode } from '../files/codec.js';
import type { Window } from '../settings.js';
import type { Photo } from '../survey.js';
import { readSource } from './source.js';

export type Filter = Awaited<ReturnType<typeof compileFilter>>;

export async function compileFilter({ search, patch }: Window) {
  const code = { source: await readSource('filter.cu'), options: [`-DSEARCH=${search}`, `-DPATCH=${patch}`] };
  const layout = { bytes: 16 };
  const [unpack, denoise, finish] = await Promise.all([
    Kernel.compile({ ...code, name: 'unpack', params: [layout, 'const void*', 'float32*'] }),
    Kernel.compile({ ...code, name: 'denoise', params: [layout, 'const float32*', 'float32*'] }),
    Kernel.compile({ ...code, name: 'finish', params: [layout, 'const float32*', 'const void*', 'void*'] }),
  ]);
  return { unpack, denoise, finish, margin: search + patch };
}

/** Five tasks, written in plain order. The scheduler works out the waits and the copies between them. */
export function filterPhoto(scope: Scope, place: GpuPlace, filter: Filter, photo: Photo): void {
  const { width, height, channels, bits } = photo.layout;
  const layout = Int32Array.of(width, height, channels, bits);
  const dtype = bits === 16 ? 'uint16' : 'uint8';
  const colours = channels < 3 ? 1 : 3;
  const [paddedWidth, paddedHeight] = [width + 2 * filter.margin, height + 2 * filter.margin];

  const original = scope.data({ dtype, shape: [height, width, channels] });
  const planes = scope.data({ dtype: 'float32', shape: [1 + colours, paddedHeight, paddedWidth] });
  const clean = scope.data({ dtype: 'float32', shape: [colours, height, width] });
  const result = scope.data({ dtype, shape: [height, width, channels] });

  const host = scope.on(ExecPlace.host(), { name: photo.input });
  const gpu = scope.on(place, { name: photo.input });
  const eachPixel = threads(width * height);

  host.run([original.write()], async ([samples]) => {
    samples.set(await decode(photo.input, photo.layout));
  });
  gpu.launch(filter.unpack, threads(paddedWidth * paddedHeight), layout, original.read(), planes.write());
  gpu.launch(filter.denoise, eachPixel, layout, planes.read(), clean.write());
  gpu.launch(filter.finish, eachPixel, layout, clean.read(), original.read(), result.write());
  host.run([result.read()], async ([samples]) => {
    checkImage({ layout: photo.layout, samples }, photo.expectation);
    await encode({ layout: photo.layout, samples }, photo.output);
  });
}

function threads(count: number) {
  return { grid: Math.ceil(count / 256), block: 256 };
}
