// The photo filter as a job module. An item is a decoded image, and its result is the filtered samples.
import type { JobModule } from 'execplace/pool';
import { isSimulated } from '../gpu-example.js';
import type { Image } from '../two-tenants/files/codec.js';
import { GPU, SIMULATOR } from '../two-tenants/settings.js';
import { compileFilter, descriptionOf, Filter, type ImageData } from '../two-tenants/tenants/filter.js';

const job: JobModule<Image> = async ({ place }) => {
  const settings = isSimulated ? SIMULATOR : GPU;
  const kernels = await compileFilter(settings);
  return ({ layout, samples }, scope) => {
    const original: ImageData = scope.data(descriptionOf(layout));
    const result = scope.data(descriptionOf(layout));
    original.set(samples);
    new Filter(scope, kernels, settings, [layout]).submit(scope.on(place), layout, original, result);
    return result;
  };
};

export default job;
