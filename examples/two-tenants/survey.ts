// Reads each input once before the trials, since the reference is heavy JavaScript that would slow them.
import { join } from 'node:path';
import { type Expectation, expectationOf } from './check/expectation.js';
import { decode, inspect, type Layout } from './files/codec.js';
import { OutputNames } from './files/output-names.js';
import { forEachInFlight } from './in-flight.js';
import { isSimulated, type Settings } from './settings.js';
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
  const readings: (Omit<Photo, 'output'> | undefined)[] = [];
  await forEachInFlight(inputs.entries(), settings.imagesInFlight, async ([index, input]) => {
    const image = await tryRead(input);
    if (image) readings[index] = { input, layout: image.layout, expectation: expectationOf(image, settings) };
    progress.advance();
  });
  progress.finish();

  const names = new OutputNames();
  const photos = readings
    .filter((reading) => reading !== undefined)
    .map((reading) => ({ ...reading, output: join(out, names.take(reading.input, reading.layout.format)) }));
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

async function tryRead(path: string) {
  try {
    const layout = await inspect(path);
    return { layout, samples: await decode(path, layout) };
  } catch (error) {
    const reason = (error as Error).message.replaceAll(path, 'it').split('\n')[0];
    warn(`Skipped ${path}: ${reason}`);
    return undefined;
  }
}
