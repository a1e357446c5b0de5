// Filters every photo once: decode on the host, the filter on the GPU, then check and encode on the host.
import { ExecPlace, type GpuPlace, Scheduler, type Scope } from 'execplace';
import { checkImage } from './check/expectation.js';
import { decode, encode } from './files/codec.js';
import type { Job } from './job.js';
import type { Photo } from './survey.js';
import { descriptionOf, Filter } from './tenants/filter.js';
import { Progress } from './terminal.js';

export async function writePhotos({ photos, kernels, settings }: Job, place: GpuPlace): Promise<void> {
  await using scheduler = new Scheduler({ replay: 'off' });
  const filter = new Filter(
    scheduler,
    kernels,
    settings,
    photos.map(({ layout }) => layout),
  );

  // The tasks are written in plain order. The scheduler works out the waits and the copies between them.
  function submit({ input, output, layout, expectation }: Photo, scope: Scope): void {
    const original = scope.data(descriptionOf(layout));
    const result = scope.data(descriptionOf(layout));
    const host = scope.on(ExecPlace.host(), { name: input });

    host.run([original.write()], async ([samples]) => {
      samples.set(await decode(input, layout));
    });
    filter.submit(scope.on(place, { name: input }), layout, original, result);
    host.run([result.read()], async ([samples]) => {
      checkImage({ layout, samples }, expectation);
      await encode({ layout, samples }, output);
    });
  }

  const progress = new Progress('Filtering and writing', photos.length);
  // A photo comes out once all its tasks are over and its data is freed. A failed task ends the loop.
  for await (const _ of scheduler.pipeline(photos, submit, { depth: settings.imagesInFlight }))
    progress.advance();
  progress.finish();
}
