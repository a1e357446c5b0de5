// Reads each input once before the trials, since the reference is heavy JavaScript that would slow them.
import { join } from 'node:path';
import { Scheduler } from 'execplace';
import { isSimulated } from '../gpu-example.js';
import { type Expectation, expectationOf } from './check/expectation.js';
import { decode, inspect, type Layout } from './files/codec.js';
import { OutputNames } from './files/output-names.js';
import type { Settings } from './settings.js';
import { Progress, say, warn } from './terminal.js';

export interface Photo {
  readonly input: string;
  readonly output: string;
  readonly layout: Layout;
  readonly expectation: Expectation;
}

/** The inputs that can be read, in their order. The others are named and left out. */
export async function survey(inputs: readonly string[], out: string, settings: Settings): Promise<Photo[]> {
  const progress = new Progress('Reading files and computing the reference', inputs.length);
  await using scheduler = new Scheduler();
  const images = scheduler.pipeline(inputs, read, {
    depth: settings.imagesInFlight,
    onError(error, input) {
      const reason = (error as Error).message.replaceAll(input, 'it').split('\n')[0];
      warn(`Skipped ${input}: ${reason}`);
      progress.advance();
    },
  });

  const names = new OutputNames();
  const photos: Photo[] = [];
  for await (const { input, layout, samples } of images) {
    const output = join(out, names.take(input, layout.format));
    photos.push({ input, output, layout, expectation: expectationOf({ layout, samples }, settings) });
    progress.advance();
  }
  progress.finish();
  if (photos.length === 0) throw new Error('None of the files is a readable image');

  const megapixels = photos.reduce((sum, photo) => sum + megapixelsOf(photo), 0);
  if (isSimulated && megapixels > 1) {
    say(`The simulator is slow: these ${megapixels.toFixed(1)} megapixels will take a while.`);
  }
  return photos;
}

export function megapixelsOf({ layout }: Photo): number {
  return (layout.width * layout.height) / 1e6;
}

async function read(input: string) {
  const layout = await inspect(input);
  return { input, layout, samples: await decode(input, layout) };
}
