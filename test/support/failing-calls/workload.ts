import { inspect, isDeepStrictEqual } from 'node:util';
import { ExecPlace, Scheduler } from 'execplace';
import { compileStep } from '../fixtures.js';
import { ACTS, MEMORY_LIMIT } from './acts.js';

const device = ExecPlace.device(0);

/** Opens everything, plays the acts and closes everything. It fills in `outcome` as it goes, to place a hang. */
export async function runWorkload(neighbour, outcome) {
  const attempt = async (name, action) => {
    outcome.at = name;
    try {
      return await action();
    } catch (error) {
      outcome.errors.push({ at: name, error });
    }
  };
  const check = async (found, expected) => {
    const { at } = outcome;
    await attempt(at, async () => {
      const value = await found;
      if (!isDeepStrictEqual(value, expected))
        outcome.wrong.push(`${at} gave ${inspect(value)} for ${inspect(expected)}`);
    });
  };
  // What could not be opened is tried again, so that a failed opening is seen to leave nothing in the way.
  const open = async (name, action) => (await attempt(name, action)) ?? action();

  const partition = await open('split', () => device.split([16, 'rest']));
  const borrowed = await open('fromContext', () => ExecPlace.fromContext(neighbour.context));
  const step = await open('compile', compileStep);
  await attempt('prepare', () => step.prepare(borrowed));
  const scheduler = await open('new Scheduler', () => new Scheduler({ memoryLimit: MEMORY_LIMIT }));

  const stage = { scheduler, places: [...partition.places, borrowed, device], step, neighbour, check };
  for (const act of ACTS) {
    await attempt(act.name, () => act(stage));
    await attempt(`the wait after ${act.name}`, () => scheduler.wait());
  }
  outcome.stats = scheduler.stats();

  await attempt('scheduler.close', () => scheduler.close());
  await attempt('kernel.close', () => step.close());
  await attempt('release', () => borrowed.release());
  await attempt('partition.close', () => partition.close());
}
