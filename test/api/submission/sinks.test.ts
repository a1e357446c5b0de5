// What the sinks do with a job that no public call makes, and what a job's descriptor tells them.
import { ExecPlace } from 'execplace';
import { expect, test, vi } from 'vitest';
import { Job } from '../../../src/core/job.js';
import { PLANNED } from '../../../src/core/plan-result.js';
import { counter, expectRejection, newScheduler } from '../../support/fixtures.js';

const device = ExecPlace.device(0);

test('a recording refuses a job of an unknown kind, which runs outside it', async () => {
  const scheduler = newScheduler();
  const plan = vi.fn(() => PLANNED);
  const submit = () =>
    scheduler.runtime.admission.sink.submit(new Job({ plan, describe: () => 'a job' }, []));
  await expectRejection(scheduler.record(submit), 'UNSUPPORTED', /^Cannot record a job\./);
  await scheduler.wait();
  expect(plan).toHaveBeenCalledTimes(0);
  submit();
  await scheduler.wait();
  expect(plan).toHaveBeenCalledTimes(1);
});

test("a loop's jobs share one descriptor, which has the loop's spec and none of its data or values", () => {
  const scheduler = newScheduler();
  const body = 'x[i] += a;';
  const [first, second] = [1, 2].map(
    (a) => scheduler.on(device).parallelFor(1, { x: counter(scheduler).readWrite(), a }, body).action.launch,
  );
  expect(second).toBe(first);
  expect(first.kernel.loop).toMatchObject({ body, rank: 1, hasAliases: false });
  expect(first.kernel.loop.parameters.map((each) => ({ ...each, element: each.element.name }))).toEqual([
    { kind: 'data', name: 'x', element: 'int32', writes: true, rank: 1 },
    { kind: 'scalar', name: 'a', element: 'float64' },
  ]);
});
