// Random programs under a tight limit, with failing and cancelled tasks, held against running their steps one by one.
import { DataPlace, ExecPlace, Kernel, Scheduler } from 'execplace';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import { host, stepped, taskTotals } from '../../support/fixtures.js';
import { POISONED, planned, scale, scaled, seed } from '../../support/trials.js';

const SLOTS = 7;
/** In words. They cover blocks that share slabs, and ones that fit only without rounding. */
const LENGTHS = [2, 64, 100, 1024, 1024, 1024, 2100, 5000];

const partition = await ExecPlace.device(0).split([16, 'rest']);
afterAll(() => partition.close());
const places = [...partition.places, ExecPlace.device(ExecPlace.deviceCount() - 1), host];

/** A slot's value is in its first word and in its last. */
const ends = await Kernel.compile({
  name: 'ends',
  params: ['int32*', 'int32', 'bool', 'const int32*', 'int32', 'int32'],
  source: `extern "C" __global__ void ends(unsigned* out, int outLast, bool keep, const unsigned* in, int inLast, unsigned salt) {
    const unsigned first = (keep ? 31 * out[0] : 0) + in[0] + salt, last = (keep ? 31 * out[outLast] : 0) + in[inLast] + salt;
    out[0] = first;
    out[outLast] = last;
  }`,
});

const slot = fc.nat(SLOTS - 1);
const fields = {
  place: fc.nat(places.length - 1),
  scope: fc.nat(2),
  signal: fc.oneof({ weight: 5, arbitrary: fc.constant(undefined) }, fc.nat(1)),
  target: slot,
  input: slot,
  keep: fc.boolean(),
  salt: fc.nat(1000),
};
const weighted = (weight, ...kinds) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constantFrom(...kinds), ...fields }),
});
const anyStep = fc.oneof(
  weighted(24, 'launch'),
  weighted(5, 'copy'),
  weighted(1, 'throw'),
  weighted(7, 'get', 'set', 'replace'),
  weighted(2, 'abort'),
  weighted(3, 'yield', 'turn', 'wait', 'trim', 'lend'),
);
const settings = fc.record({
  lengths: fc.array(fc.constantFrom(...LENGTHS), { minLength: SLOTS, maxLength: SLOTS }),
  slack: fc.constantFrom(1, 1, 1.2, 2),
  replay: fc.constantFrom('auto', 'off'),
  keepOnSkip: fc.boolean(),
  debug: fc.constantFrom(false, false, false, false, true),
});

/** Whether an abort came in time is for the scheduler to say, in `aborted`. */
function runSequentially(steps, { keepOnSkip }, aborted) {
  const slots = Array.from({ length: SLOTS }, (_, index) => index);
  const seen = [];
  for (const [index, { kind, target, input, keep, salt }] of steps.entries()) {
    if (kind === 'get') seen.push(slots[target]);
    if (kind === 'set' || kind === 'replace') slots[target] = salt;
    if (!['launch', 'copy', 'throw'].includes(kind)) continue;
    const old = kind === 'launch' && keep ? slots[target] : 0;
    const isSkipped = aborted.has(index) || old === POISONED || slots[input] === POISONED;
    if (isSkipped) slots[target] = keepOnSkip ? slots[target] : POISONED;
    else if (kind === 'throw') slots[target] = POISONED;
    else slots[target] = kind === 'copy' ? slots[input] : stepped(old, slots[input], salt);
  }
  return [...seen, ...slots];
}

function submit(executor, isAtHost, { kind, keep, salt }, to, from) {
  const [toLast, fromLast] = [to.shape[0] - 1, from.shape[0] - 1];
  if (kind === 'launch')
    return executor.launch(
      ends,
      { grid: 1, block: 1 },
      keep ? to.readWrite() : to.write(),
      toLast,
      keep,
      from.read(),
      fromLast,
      salt,
    );
  const onGpu = ([target, source], { stream }) => {
    if (kind === 'throw') throw new Error('planned');
    if (to === from) return;
    cu.copyAsync(target.pointer, source.pointer, 4, stream);
    cu.copyAsync(target.pointer + BigInt(4 * toLast), source.pointer + BigInt(4 * fromLast), 4, stream);
  };
  const onHost = async ([target, source]) => {
    if (salt % 2) await new Promise(setImmediate);
    if (kind === 'throw') throw new Error('planned');
    [target[0], target[toLast]] = [source[0], source[fromLast]];
  };
  return executor.run([to.write(), from.read()], isAtHost ? onHost : onGpu);
}

async function runScheduled(steps, { lengths, slack, replay, keepOnSkip, debug }) {
  const [largest, second] = lengths.map((words) => Math.ceil(words / 64) * 256).sort((a, b) => b - a);
  const memoryLimit = Math.ceil((largest + second) * slack);
  const scheduler = new Scheduler({ memoryLimit, replay, debug });
  const scopes = [scheduler, scheduler.scope(), scheduler.scope({ priority: 1 })];
  const controllers = [new AbortController(), new AbortController()];
  const filled = (index, fill) =>
    scheduler.data({ dtype: 'int32', shape: [lengths[index]], fill, keepOnSkip });
  const slots = lengths.map((_, index) => filled(index, index));
  const get = (data) =>
    data.get().then((values) => (values[0] === values.at(-1) ? values[0] : 'torn'), planned);
  const [seen, outcomes, aborted, tasks] = [[], [], new Set(), []];

  for (const [index, each] of steps.entries()) {
    const { kind, target, salt } = each;
    if (['launch', 'copy', 'throw'].includes(kind)) {
      const signal = controllers[each.signal]?.signal;
      const executor = scopes[each.scope].on(places[each.place], signal && { signal });
      const task = submit(executor, places[each.place] === host, each, slots[target], slots[each.input]);
      tasks.push(task);
      const note = (error) => (error.code === 'ABORTED' ? aborted.add(index) : planned(error));
      if (signal) outcomes.push(() => task.done.catch(note));
    }
    if (kind === 'get') seen.push(get(slots[target]));
    if (kind === 'set') slots[target].set(new Int32Array(lengths[target]).fill(salt));
    if (kind === 'replace') slots.splice(target, 1, filled(target, salt))[0].close();
    if (kind === 'abort')
      controllers.splice(salt % 2, 1, new AbortController())[0].abort(new Error('planned'));
    if (kind === 'lend')
      (await scheduler.lend(slots[target].read(DataPlace.host())).catch(planned)).close?.();
    if (kind === 'yield') await null;
    if (kind === 'turn') await new Promise(setImmediate).then(() => taskTotals(scheduler));
    if (kind === 'wait') await scopes[each.scope].wait().catch(planned);
    if (kind === 'trim') await scheduler.trim();
  }
  seen.push(...slots.map(get));
  for (const scope of scopes.toReversed()) await scope.close().catch(planned);
  await Promise.all(outcomes.map((outcome) => outcome()));

  const totals = taskTotals(scheduler);
  const ends = await Promise.allSettled(tasks.map(({ done }) => done));
  const failed = ends.filter(({ status }) => status === 'rejected').length;
  expect(totals).toEqual({ waiting: 0, done: tasks.length - failed, failed });
  const stats = scheduler.stats();
  expect(stats.peakDeviceBytes).toBeLessThanOrEqual(ExecPlace.deviceCount() * memoryLimit);
  return { values: await Promise.all(seen), aborted, stats };
}

/** Phases that each fit on the device, so that they replay between the evictions. */
const loops = fc
  .array(
    fc.tuple(
      fc.array(weighted(1, 'launch').arbitrary, { minLength: 20, maxLength: 40 }),
      slot,
      slot,
      anyStep,
    ),
    { minLength: 2, maxLength: 3 },
  )
  .map((phases) =>
    Array.from({ length: 24 }, () =>
      phases.flatMap(([launches, a, b, other]) => [
        { ...other, kind: 'set', target: a },
        { ...other, kind: 'set', target: b },
        ...launches.map((each) => ({
          ...each,
          place: 0,
          scope: 0,
          target: each.target % 2 ? a : b,
          input: each.input % 2 ? a : b,
        })),
        other,
        { kind: 'wait', scope: 0 },
      ]),
    ).flat(),
  );

test.each([
  ['programs', 300, fc.array(anyStep, { maxLength: 40, size: 'max' })],
  ['loops', 10, loops],
])(
  '%s give their sequential results under a tight limit',
  { timeout: 120_000 * Math.max(scale, 1) },
  async (name, runs, programs) => {
    const totals = { evictions: 0, aborts: 0, replayedTasks: 0 };
    const agrees = fc.asyncProperty(programs, settings, async (steps, chosen) => {
      const { values, aborted, stats } = await runScheduled(steps, chosen);
      expect(values).toEqual(runSequentially(steps, chosen, aborted));
      totals.evictions += stats.evictions;
      totals.aborts += aborted.size;
      totals.replayedTasks += stats.replayedTasks;
    });
    // Fewer than ten may meet no abort, or no replay.
    await fc.assert(agrees, { seed, numRuns: Math.max(scaled(runs), 10), endOnFailure: true });
    expect(
      Math.min(totals.evictions, name === 'loops' ? totals.replayedTasks : totals.aborts),
    ).toBeGreaterThan(0);
  },
);
