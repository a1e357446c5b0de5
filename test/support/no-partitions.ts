// Before CUDA 12.4 there are no green contexts. So that the sharing tests can run on such a driver, contexts from
// cuCtxCreate stand in for them here and in driver.ts.
import { vi } from 'vitest';
import { cu, foreignContext, hasPartitions } from './driver.js';

if (!hasPartitions) {
  const { ContextPlace } = await import('../../places/context-place.js');
  const { ExecPlace } = await import('execplace/places');
  const { addon } = await import('../../native/binding.js');
  vi.spyOn(addon, 'borrowGreenContext').mockImplementation(addon.borrowContext);
  vi.spyOn(ContextPlace.prototype, 'split').mockImplementation(async (sizes) => {
    const contexts = sizes.map(() => foreignContext());
    const places = contexts.map((context) => ExecPlace.fromContext(context));
    const close = async () => {
      await Promise.all(places.map((place) => place.release()));
      for (const context of contexts.splice(0)) cu.destroyContext(context);
    };
    return { places, close };
  });
}
