// Random programs, held against running their steps one by one on plain arrays.
import { DataPlace, ExecPlace, Kernel, type RecordedGraph, Scheduler } from 'execplace';
import fc from 'fast-check';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import { host, openGpuPlaces, taskTotals } from '../../support/fixtures.js';
import { withoutLeastShare } from '../../support/preemption.js';
import { POISONED, planned, scale, scaled, seed } from '../../support/trials.js';

const SLOTS = 5;
const LENGTH = 8;
const PRECEDENCES = [
  { priority: 0 },
  { priority: 1 },
  { priority: 0, preemptible: true },
  { priority: -1, preemptible: true },
  { priority: 1, preemptible: true },
];

// So a hold that only the least share would end hangs the program.
beforeEach(withoutLeastShare);

const { places: named, close } = await openGpuPlaces();
afterAll(close);
const places = [host, ...Object.values(named), ExecPlace.device(ExecPlace.deviceCount() - 1)];
const dataPlaces = [undefined, undefined, undefined, undefined, DataPlace.host(), DataPlace.managed()];

const mix = await Kernel.compile({
  name: 'mix',
  params: ['uint32*', 'bool', 'const uint32*', 'const uint32*', 'uint32'],
  source: `extern "C" __global__ void mix(unsigned* out, bool keep, const unsigned* a, const unsigned* b, unsigned salt) {
    int i = threadIdx.x;
    out[i] = (keep ? out[i] * 31 : 0) + (a ? a[i] * 17 : 0) + (b ? b[i] * 13 : 0) + salt + i;
  }`,
});

function mixed(old, [a, b], salt) {
  return new Uint32Array(LENGTH).map(
    (_, i) => (old?.[i] ?? 0) * 31 + (a?.[i] ?? 0) * 17 + (b?.[i] ?? 0) * 13 + salt + i,
  );
}

const slot = fc.nat(SLOTS - 1);
const weighted = (weight, kinds, fields) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constantFrom(...kinds), ...fields }),
});
const task = {
  place: fc.nat(places.length - 1),
  precedence: fc.nat(PRECEDENCES.length - 1),
  target: slot,
  keep: fc.boolean(),
  inputs: fc.array(slot, { maxLength: 2 }),
  at: fc.nat(dataPlaces.length - 1),
  salt: fc.nat(1000),
};
const step = fc.oneof(
  weighted(24, ['launch'], task),
  weighted(6, ['run'], task),
  weighted(1, ['throw'], task),
  weighted(5, ['get'], { target: slot, offset: fc.constantFrom(0, 0, 3) }),
  weighted(4, ['set', 'replace'], { target: slot, salt: fc.nat(1000) }),
  weighted(3, ['yield', 'turn', 'wait', 'trim'], {}),
);

// A loop's body keeps mostly to a few places and one priority, as real ones do, so that much of it can replay.
const loopTask = {
  ...task,
  place: fc.constantFrom(1, 1, 1, 1, 1, 1, 2, 3, 4, places.length - 1),
  precedence: fc.constantFrom(0, 0, 0, 0, 0, 0, 0, 1),
  at: fc.constant(0),
};
const loopStep = fc.oneof(
  weighted(40, ['launch'], loopTask),
  weighted(3, ['replace'], { target: slot, salt: fc.nat(1000) }),
  weighted(1, ['set'], { target: slot, salt: fc.nat(1000) }),
  weighted(1, ['run'], task),
);
const loop = fc
  .record({
    body: fc.array(loopStep, { minLength: 1, maxLength: 24, size: 'max' }),
    tasks: fc.constantFrom(400, 1200, 6000),
    end: fc.constantFrom('wait', 'wait', 'turn', 'ready', 'yield', 'nothing'),
    saltDrift: fc.nat(1),
    usualPrecedence: fc.constantFrom(0, 0, 2, 3),
    slotDrift: fc.nat(2),
    deviations: fc.array(fc.tuple(fc.nat(), fc.nat(1), step), { maxLength: 6 }),
  })
  .map(unroll);

/** Scalars and data may move on with each round. A deviation replaces a step, or comes between two. */
function unroll({ body, tasks, end, saltDrift, slotDrift, usualPrecedence, deviations }) {
  const program = [];
  for (let round = 0; program.length < tasks; round++) {
    const moved = (index) => (index + round * slotDrift) % SLOTS;
    for (const each of body) {
      const { target, inputs, salt } = each;
      program.push({
        ...each,
        precedence: each.precedence || usualPrecedence,
        target: moved(target),
        inputs: inputs?.map(moved),
        salt: salt + round * saltDrift,
      });
    }
    program.push({ kind: end });
  }
  for (const [at, replaced, other] of deviations) program.splice(at % program.length, replaced, other);
  return program;
}

function runSequentially(program) {
  const slots = Array.from({ length: SLOTS }, (_, index) => new Uint32Array(LENGTH).fill(index));
  const seen = [];
  for (const { kind, place, target, keep, inputs, salt, offset } of program) {
    if (kind === 'get') seen.push(slots[target] === POISONED ? POISONED : slots[target].slice(offset));
    if (kind === 'set') slots[target] = mixed(undefined, [], salt);
    if (kind === 'replace') slots[target] = new Uint32Array(LENGTH).fill(salt);
    if (!inputs) continue;
    const values = inputs.map((input) => slots[input]);
    const old = keep ? slots[target] : undefined;
    if (kind === 'throw' || [old, ...values].includes(POISONED)) slots[target] = POISONED;
    else if (kind === 'run' && places[place] !== host)
      slots[target] = values[0] ?? new Uint32Array(LENGTH).fill(salt);
    else slots[target] = mixed(old, values, salt);
  }
  return [...seen, ...slots];
}

function submit(scheduler, slots, { kind, place, precedence, target, keep, inputs, at, salt }) {
  const { priority, preemptible } = PRECEDENCES[precedence];
  const executor = scheduler.on(
    places[place],
    places[place] === host ? { priority } : { priority, preemptible },
  );
  const where = (index) => (index === target || index % 2 ? dataPlaces[at] : undefined);
  const output = keep ? slots[target].readWrite(where(target)) : slots[target].write(where(target));
  const reads = inputs.map((input) => slots[input].read(where(input)));
  if (kind === 'launch')
    return executor.launch(
      mix,
      { grid: 1, block: LENGTH },
      output,
      keep,
      reads[0] ?? null,
      reads[1] ?? null,
      salt,
    );

  const onGpu = ([to, from], { stream }) => {
    if (kind === 'throw') throw new Error('planned');
    if (!from) cu.setAsync(to.pointer, salt, LENGTH, stream);
    else if (from.pointer !== to.pointer) cu.copyAsync(to.pointer, from.pointer, to.byteLength, stream);
  };
  const onHost = async ([to, ...from]) => {
    if (salt % 2) await new Promise(setImmediate);
    if (kind === 'throw') throw new Error('planned');
    to.set(mixed(keep ? to : undefined, from, salt));
  };
  return executor.run([output, ...reads], places[place] === host ? onHost : onGpu);
}

async function runScheduled(program, scheduler = new Scheduler()) {
  const filled = (fill) => scheduler.data({ dtype: 'uint32', shape: [LENGTH], fill });
  const slots = Array.from({ length: SLOTS }, (_, index) => filled(index));
  const seen = [];
  const submitOrSet = (each) => {
    if (each.inputs) submit(scheduler, slots, each);
    if (each.kind === 'set') slots[each.target].set(mixed(undefined, [], each.salt));
  };
  let graph: RecordedGraph;
  for (const each of program) {
    const { kind, target, salt, offset } = each;
    submitOrSet(each);
    if (kind === 'record') graph = await scheduler.record(() => each.body.forEach(submitOrSet));
    if (kind === 'replay') graph.launch();
    if (kind === 'get') seen.push(slots[target].get({ offset }).catch(planned));
    if (kind === 'replace') slots.splice(target, 1, filled(salt))[0].close();
    if (kind === 'yield') await null;
    if (kind === 'turn') await new Promise(setImmediate);
    if (kind === 'wait') await scheduler.wait().catch(planned);
    if (kind === 'ready') await scheduler.ready();
    if (kind === 'trim') await scheduler.trim();
  }
  seen.push(...slots.map((data) => data.get().catch(planned)));
  await scheduler.close().catch(planned);
  expect(taskTotals(scheduler).waiting).toBe(0);
  return Promise.all(seen);
}

const timeout = 120_000 * Math.ceil(scale);

test.each([
  ['short', 200, { maxLength: 40 }],
  ['long', 10, { minLength: 300, maxLength: 700 }],
])('%s programs give their sequential results', { timeout }, async (_, runs, lengths) => {
  const agrees = fc.asyncProperty(fc.array(step, { ...lengths, size: 'max' }), async (program) => {
    expect(await runScheduled(program)).toEqual(runSequentially(program));
  });
  await fc.assert(agrees, { seed, numRuns: scaled(runs) });
});

test('loops with deviations give their sequential results, replayed or not', {
  timeout,
}, async () => {
  let replayedRuns = 0;
  const agrees = fc.asyncProperty(loop, async (program) => {
    const expected = runSequentially(program);
    const scheduler = new Scheduler();
    expect(await runScheduled(program, scheduler)).toEqual(expected);
    expect(await runScheduled(program, new Scheduler({ replay: 'off' }))).toEqual(expected);
    if (scheduler.stats().replayedTasks > 0) replayedRuns++;
  });
  await fc.assert(agrees, { seed, numRuns: scaled(30), endOnFailure: true });
  expect(replayedRuns).toBeGreaterThanOrEqual(scaled(10));
});

test('a recorded program gives at each launch what its steps would', {
  timeout,
}, async () => {
  const recordable = fc.oneof(
    weighted(8, ['launch', 'launch', 'run'], {
      ...task,
      place: fc.integer({ min: 1, max: places.length - 1 }),
      at: fc.constantFrom(0, 0, dataPlaces.indexOf(DataPlace.managed())),
    }),
    weighted(1, ['set'], { target: slot, salt: fc.nat(1000) }),
  );
  const bodies = fc.array(recordable, { minLength: 1, maxLength: 20, size: 'max' });
  const others = fc.array(
    step.filter(({ kind }) => kind !== 'throw' && kind !== 'replace'),
    { maxLength: 6 },
  );
  const agrees = fc.asyncProperty(
    bodies,
    fc.array(others, { minLength: 3, maxLength: 3 }),
    async (body, between) => {
      fc.pre(body.some(({ inputs }) => inputs));
      const withLaunches = (launch) => between.flatMap((steps) => [...steps, ...launch]);
      const program = [{ kind: 'record', body }, ...withLaunches([{ kind: 'replay' }])];
      expect(await runScheduled(program)).toEqual(runSequentially(withLaunches(body)));
    },
  );
  await fc.assert(agrees, { seed, numRuns: scaled(60) });
});
