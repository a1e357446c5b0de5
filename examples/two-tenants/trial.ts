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

/** Enough that the GPU has work while this thread pauses. A trial runs past its time by this many images. */
const IMAGES_IN_FLIGHT = 4;

export async function runTrial(job: TrialJob, arrangement: Arrangement): Promise<Trial> {
  // Launches this long gain nothing from graphs, and building one would delay the requests.
  await using scheduler = new Scheduler({ replay: 'off' });
  const frames = job.photos.map((photo): Frame => {
    const description = descriptionOf(photo.layout);
    const original = scheduler.data(photo.samples, { shape: description.shape });
    return { photo, original, result: scheduler.data(description) };
  });
  const trial = await runTenants(job, arrangement, scheduler, frames);

  for (const { photo, result } of frames) {
    const samples = await result.get();
    try {
      checkImage({ layout: photo.layout, samples }, photo.expectation);
    } catch (cause) {
      throw new Error(`${arrangement.name}, ${photo.input}: ${(cause as Error).message}`, { cause });
    }
  }
  return trial;
}

async function runTenants(
  { photos, kernels, pictures, settings }: TrialJob,
  arrangement: Arrangement,
  scheduler: Scheduler,
  frames: readonly Frame[],
): Promise<Trial> {
  const { name, bulk, preemptible } = arrangement;
  const layouts = photos.map(({ layout }) => layout);
  const filter = new Filter(scheduler, kernels, settings, layouts);
  await using urgent = await UrgentTenant.start(arrangement.urgent, pictures, settings);

  function submit({ photo, original, result }: Frame, scope: Scope): number {
    filter.submit(scope.on(bulk, { name: photo.input, preemptible }), photo.layout, original, result);
    return megapixelsOf(photo);
  }

  async function phase(list: Iterable<Frame>, progress: Progress): Promise<Trial> {
    const done = { images: 0, megapixels: 0, seconds: 0 };
    const start = performance.now();
    for await (const megapixels of scheduler.pipeline(list, submit, { depth: IMAGES_IN_FLIGHT })) {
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
  if (!timing) return await phase(frames, new Progress(name, frames.length));

  // The first round pays for streams, device memory and the uploads.
  await phase(roundsFor(timing.warmUpMs, frames), new Progress(`${name}, warming up`));
  return await phase(roundsFor(timing.measureMs, frames), new Progress(`${name}, timed`));
}

/** Goes round the list until the time is up. The rounds are whole, so every trial has the same mix of images. */
function* roundsFor(ms: number, frames: readonly Frame[]): Generator<Frame> {
  const end = performance.now() + ms;
  do yield* frames;
  while (performance.now() < end);
}
