// How much the library does, and what it keeps, with no clock.
import { Session } from 'node:inspector/promises';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';

/** What is not the library, and the parts of it that poll, as often as time allows. */
const UNCOUNTED = /^node:|vitest|\.test\.ts$|\/src\/(device\/streams|support)\//;

/** V8's count of the calls of each function, in the library and in its dependencies. */
export async function functionCallsDuring(action) {
  const session = new Session();
  session.connect();
  try {
    await session.post('Profiler.enable');
    await session.post('Profiler.startPreciseCoverage', { callCount: true });
    await action();
    const { result } = await session.post('Profiler.takePreciseCoverage');
    return result
      .filter(({ url }) => !UNCOUNTED.test(url))
      .flatMap(({ functions }) => functions)
      .map(({ functionName, ranges }) => ({ name: functionName, count: ranges[0].count }));
  } finally {
    session.disconnect();
  }
}

export async function countCallsDuring(action) {
  return (await functionCallsDuring(action)).reduce((sum, { count }) => sum + count, 0);
}

/** Four times the size may take six times the calls. Quadratic work takes up to 16 times. */
export async function expectLinear(size, work) {
  const steps = (count) => countCallsDuring(() => work(count));
  const [few, many] = [await steps(size), await steps(4 * size)];
  expect(many / few).toBeGreaterThan(1);
  expect(many / few).toBeLessThan(6);
}

/** How many of these `WeakRef`s still have their object, after ample chances to collect them. */
export async function survivorsOf(references) {
  const count = () => references.filter((reference) => reference.deref()).length;
  for (let round = 0; round < 10 && count() > 0; round++) {
    await setTimeout(5);
    gc();
  }
  return count();
}
