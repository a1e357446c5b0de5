// One run of both tenants, in one arrangement. The bulk tenant's images stay on the GPU, so only the GPU's part is timed.
import { type GpuPlace, Scheduler, type Scope } from 'execplace';
import { checkImage } from './check/expectation.js';
import type { DecodedPhoto } from './decode-ahead.js';
import type { Job } from './job.js';
import { megapixelsOf } from './survey.js';
import { descriptionOf, Filter, type ImageData } from './tenants/filter.js';
import { type Picture, UrgentTenant } from './tenants/urgent.js';
import { Progress } from './terminal.js';

/** What every trial is given. */
export interface TrialJob extends Job {
  readonly photos: readonly DecodedPhoto[];
  readonly pictures: readonly Picture[];
}

export interface Arrangement {
  readonly name: string;
  readonly urgent: GpuPlace;
  readonly bulk: GpuPlace;
  /** Whether the bulk work is held while a request is under way. */
  readonly preemptible: boolean;
}

export interface Trial {
  readonly name: string;
  readonly images: number;
  readonly megapixels: number;
  readonly seconds: number;
  readonly latenciesMs: readonly number[];
}

interface Frame {
  readonly photo: DecodedPhoto;
  readonly original: ImageData;
  readonly result: ImageData;
}

export async function runTrial(job: TrialJob, arrangement: Arrangement): Promise<Trial> {
  const { photos, kernels, pictures, settings } = job;
  const { name, preemptible } = arrangement;
  // Launches this long gain nothing from graphs, and building one would delay the requests.
  await using scheduler = new Scheduler({ replay: 'off' });
  const filter = new Filter(
    scheduler,
    kernels,
    settings,
    photos.map(({ layout }) => layout),
  );
  const frames = photos.map((photo): Frame => {
    const description = descriptionOf(photo.layout);
    return {
      photo,
      original: scheduler.data(photo.samples, { shape: description.shape }),
      result: scheduler.data(description),
    };
  });
  await using urgent = await UrgentTenant.start(arrangement.urgent, pictures, settings);

  function submit({ photo, original, result }: Frame, scope: Scope): number {
    filter.submit(
      scope.on(arrangement.bulk, { name: photo.input, preemptible }),
      photo.layout,
      original,
      result,
    );
    return megapixelsOf(photo);
  }

  async function phase(list: Iterable<Frame>, progress: Progress): Promise<Trial> {
    const done = { images: 0, megapixels: 0, seconds: 0 };
    const start = performance.now();
    for await (const megapixels of scheduler.pipeline(list, submit, { depth: settings.imagesInFlight })) {
      done.images++;
      done.megapixels += megapixels;
      progress.advance();
    }
    done.seconds = (performance.now() - start) / 1000;
    const latenciesMs = await urgent.report();
    progress.finish();
    return { name, ...done, latenciesMs };
  }

  const { timing } = settings;
  // The first round pays for streams, device memory and the uploads.
  if (timing) await phase(roundsFor(timing.warmUpMs, frames), new Progress(`${name}, warming up`));
  const trial = timing
    ? await phase(roundsFor(timing.measureMs, frames), new Progress(`${name}, timed`))
    : await phase(frames, new Progress(name, frames.length));

  for (const { photo, result } of frames) {
    const samples = await result.get();
    try {
      checkImage({ layout: photo.layout, samples }, photo.expectation);
    } catch (cause) {
      throw new Error(`${name}, ${photo.input}: ${(cause as Error).message}`, { cause });
    }
  }
  return trial;
}

/** Goes round the list until the time is up. The rounds are whole, so every trial has the same mix of images. */
function* roundsFor(ms: number, frames: readonly Frame[]): Generator<Frame> {
  const end = performance.now() + ms;
  do yield* frames;
  while (performance.now() < end);
}
