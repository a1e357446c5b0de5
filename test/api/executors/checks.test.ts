import { ExecPlace } from 'execplace';
import { expect, test, vi } from 'vitest';
import { counter, newScheduler } from '../../support/fixtures.js';

test.each([
  ['a plain task', 0, 0],
  ['a first write', undefined, 1],
])('%s passes every check, and is admitted the long way only if it must be', (_, fill, admissions) => {
  const scheduler = newScheduler();
  const gpu = scheduler.on(ExecPlace.device(0));
  gpu.run([], () => {});
  const [check, admit] = [vi.spyOn(gpu, 'check'), vi.spyOn(gpu, 'admit')];
  gpu.run([counter(scheduler, { fill }).write()], () => {});
  expect(check).toHaveBeenCalledOnce();
  expect(admit).toHaveBeenCalledTimes(admissions);
});
