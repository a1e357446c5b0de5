// One run of both tenants, at the places that it is given.
import { type GpuPlace, Scheduler, type Scope } from 'execplace';
import type { Settings } from './settings.js';
import { megapixelsOf, type Photo } from './survey.js';
import { type Filter, filterPhoto } from './tenants/bulk.js';
import { UrgentTenant } from './tenants/urgent.js';
import { Progress } from './terminal.js';

export interface Job {
  readonly photos: readonly Photo[];
  readonly filter: Filter;
  readonly settings: Settings;
}

export interface Trial {
  readonly name: string;
  readonly images: number;
  readonly megapixels: number;
  readonly seconds: number;
  readonly latenciesMs: readonly number[];
}

export async function runTrial(
  { photos, filter, settings }: Job,
  name: string,
  places: { readonly urgent: GpuPlace; readonly bulk: GpuPlace },
): Promise<Trial> {
  await using scheduler = new Scheduler();
  await using urgent = await UrgentTenant.start(places.urgent, settings.urgentIntervalMs);

  function submit(photo: Photo, scope: Scope): number {
    filterPhoto(scope, places.bulk, filter, photo);
    return megapixelsOf(photo);
  }

  async function phase(list: Iterable<Photo>, progress: Progress): Promise<Trial> {
    const done = { images: 0, megapixels: 0, seconds: 0 };
    const start = performance.now();
    // A photo comes out once all its tasks are over and its data is freed. A failed task ends the loop.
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
  if (!timing) return await phase(photos, new Progress(name, photos.length));

  // The first tasks pay for streams, device memory and pinning, which the later ones use again.
  await phase(repeatFor(timing.warmUpMs, photos, 1), new Progress(`${name}, warming up`));
  // Whole rounds of the list, so that every trial is timed on the same mix of images.
  return await phase(repeatFor(timing.measureMs, photos, photos.length), new Progress(`${name}, timed`));
}

/** Goes round the list until the time is up, and looks at the clock every `stride` photos. */
function* repeatFor(ms: number, photos: readonly Photo[], stride: number): Generator<Photo> {
  const end = performance.now() + ms;
  for (let drawn = 0; drawn % stride !== 0 || performance.now() < end; drawn++) {
    yield photos[drawn % photos.length] as Photo;
  }
}
