// Random programs over views, with loops, grids, reductions and copies, held against running their steps on plain arrays.
import { DataPlace, ExecPlace, type RecordedGraph, Scheduler } from 'execplace';
import fc from 'fast-check';
import koffi from 'koffi';
import { afterAll, expect, test } from 'vitest';
import { cu } from '../../support/driver.js';
import { host, taskTotals } from '../../support/fixtures.js';
import { POISONED, planned, scale, scaled, seed } from '../../support/trials.js';

const SLOTS = 4;
/** More than two blocks of threads. */
const ROWS = 640;
const STARTS = [0, 0, 0, 1, 77, 160, 320, 321, 639];
const LENGTHS = [0, 1, 83, 160, 320, ROWS, ROWS];

const partition = await ExecPlace.device(0).split([16, 'rest']);
afterAll(() => partition.close());
const gpus = [...partition.places, ExecPlace.device(ExecPlace.deviceCount() - 1)];
const places = [...gpus, host];

const MIX = 'out[i] = (keep ? 31 * out[i] : 0) + in[i] + salt + i;';
const SUM = 'total += in[i] * (i + 1);';

const slot = fc.nat(SLOTS - 1);
const start = fc.constantFrom(...STARTS);
const stepOf = (kinds, place = fc.nat(places.length - 1)) =>
  fc
    .record({
      kind: fc.constantFrom(...kinds),
      place,
      target: slot,
      to: start,
      input: slot,
      from: start,
      length: fc.constantFrom(...LENGTHS),
      way: fc.nat(2),
      keep: fc.boolean(),
      salt: fc.nat(1000),
    })
    .map(withLegalRanges);

/** Iterations run in any order, so what one writes no other may read. */
function withLegalRanges(step) {
  const { kind, target, to, from } = step;
  const length = Math.min(step.length, ROWS - to, ROWS - from);
  const clashes = kind !== 'reduce' && step.input === target && Math.abs(to - from) < length;
  const input = clashes && (to !== from || kind !== 'for') ? (target + 1) % SLOTS : step.input;
  // A grid's shares fail one by one, which only reading its output would show.
  return { ...step, length, input, keep: step.keep && kind === 'for' };
}

const anyStep = fc.oneof(
  { weight: 12, arbitrary: stepOf(['for', 'for', 'grid', 'reduce', 'body', 'copy']) },
  { weight: 1, arbitrary: stepOf(['throw']) },
  { weight: 6, arbitrary: stepOf(['get', 'get', 'set', 'set', 'replace', 'lend']) },
  { weight: 2, arbitrary: stepOf(['yield', 'turn', 'wait', 'trim']) },
);

function runSequentially(steps) {
  const slots = Array.from({ length: SLOTS }, (_, index) => Array(ROWS).fill(index));
  const contentsOf = (rows) => (rows.includes(POISONED) ? POISONED : Uint32Array.from(rows));
  const seen = [];
  for (const { kind, target, to, input, from, length, keep, salt } of steps) {
    const [old, values] = [slots[target].slice(to, to + length), slots[input].slice(from, from + length)];
    const fails = kind === 'throw' || values.includes(POISONED) || (keep && old.includes(POISONED));
    const write = (valueAt) => {
      for (let i = 0; i < length; i++) slots[target][to + i] = fails ? POISONED : valueAt(i) >>> 0;
    };
    if (kind === 'get' || kind === 'lend') seen.push(contentsOf(old));
    if (kind === 'set') slots[target].fill(salt, to, to + length);
    if (kind === 'replace') slots[target].fill(salt);
    if (kind === 'for' || kind === 'grid') write((i) => (keep ? 31 * old[i] : 0) + values[i] + salt + i);
    if (kind === 'body' || kind === 'copy' || kind === 'throw') write((i) => values[i]);
    if (kind === 'reduce')
      slots[target][to] = fails
        ? POISONED
        : values.reduce((sum, value, i) => (sum + value * (i + 1)) >>> 0, 0);
  }
  return [...seen, ...slots.map(contentsOf)];
}

/** These elements of the data, with one axis. The last way takes them from some rows of another shape. */
function pick(data, first, length, way) {
  const flat = data.shape.length === 1 ? data : data.reshape([ROWS]);
  if (length === ROWS) return flat;
  if (way === 0) return flat.tiles([first, length, ROWS - first - length])[1];
  if (way === 1) return flat.rows(first, first + length);
  const [start, end] = [Math.floor(first / 32), Math.ceil((first + length) / 32)];
  const around = data.reshape([ROWS / 32, 2, 16]).rows(start, end);
  return around.reshape([32 * (end - start)]).rows(first % 32, (first % 32) + length);
}

function submit(scheduler, slots, { kind, place, target, to, input, from, length, way, keep, salt }) {
  const output = () => pick(slots[target], to, length, way);
  const source = () => pick(slots[input], from, length, way).read();
  const executor = scheduler.on(places[place], { preemptible: places[place] !== host && salt % 3 === 0 });
  const grid = () => scheduler.grid(gpus, { shares: salt % 4 ? 'blocked' : 'cyclic' });
  const onGpu = ([out, values], { stream }) => {
    if (kind === 'throw') throw new Error('planned');
    if (length > 0) cu.copyAsync(out.pointer, values.pointer, out.byteLength, stream);
  };
  const onHost = async ([out, values]) => {
    if (salt % 2) await new Promise(setImmediate);
    if (kind === 'throw') throw new Error('planned');
    out.set(values);
  };

  if (kind === 'set') {
    const values = new Uint32Array(length).fill(salt);
    if (salt % 2) output().set(values);
    else slots[target].set(values, { offset: to });
  }
  if (kind === 'copy') executor.copy(pick(slots[input], from, length, way), output());
  if (kind === 'body' || kind === 'throw')
    executor.run([output().write(), source()], places[place] === host ? onHost : onGpu);
  if (kind === 'for' || kind === 'grid') {
    const out = keep ? output().readWrite() : output().write();
    const args = { out, in: source(), keep, salt: Uint32Array.of(salt) };
    (kind === 'grid' ? grid() : executor).parallelFor(length, args, MIX);
  }
  if (kind === 'reduce') {
    const total = pick(slots[target], to, 1, way).reduce('sum');
    (place === 1 && salt % 2 ? grid() : executor).parallelFor(length, { in: source(), total }, SUM);
  }
}

async function borrow(scheduler, tile) {
  const loan = await scheduler.lend(tile.read(DataPlace.host()));
  const values = new Uint32Array(
    loan.byteLength > 0 ? koffi.view(loan.pointer, loan.byteLength).slice(0) : 0,
  );
  loan.close();
  return values;
}

async function runScheduled(steps, { adopts, ...options } = { adopts: false }) {
  const scheduler = new Scheduler(options);
  const filled = (fill) =>
    scheduler.data({ dtype: 'uint32', shape: fill % 2 ? [8, ROWS / 8] : [ROWS], fill });
  const adopted = () => {
    const owner = new Uint32Array(ROWS);
    return scheduler.adopt({ pointer: koffi.address(owner), dtype: 'uint32', shape: [ROWS], owner });
  };
  const slots = [
    adopts ? adopted() : filled(0),
    scheduler.data(new Uint32Array(ROWS).fill(1)),
    filled(2),
    filled(3),
  ];
  const seen = [];
  let graph: RecordedGraph;
  for (const each of steps) {
    const { kind, target, to, length, way, salt, body, loop } = each;
    if (kind === 'record')
      graph = await scheduler.record(() => {
        for (const step of body) submit(scheduler, slots, step);
      }, loop);
    else if (kind === 'replay') graph.launch();
    else submit(scheduler, slots, each);
    if (kind === 'get') {
      const got =
        salt % 2 ? pick(slots[target], to, length, way).get() : slots[target].get({ offset: to, length });
      seen.push(got.catch(planned));
    }
    if (kind === 'lend')
      seen.push(await borrow(scheduler, pick(slots[target], to, length, way)).catch(planned));
    if (kind === 'replace') slots.splice(target, 1, filled(salt))[0].close();
    if (kind === 'yield') await null;
    if (kind === 'turn') await new Promise(setImmediate);
    if (kind === 'wait') await scheduler.wait().catch(planned);
    if (kind === 'trim') await scheduler.trim();
  }
  seen.push(...slots.map((data) => data.get().catch(planned)));
  await scheduler.close().catch(planned);
  expect(taskTotals(scheduler).waiting).toBe(0);
  return { values: await Promise.all(seen), stats: scheduler.stats() };
}

const timeout = 120_000 * Math.ceil(scale);

test('programs give their sequential results, with room or without', { timeout }, async () => {
  const settings = fc.record({
    // Two slots and a reduction's partial results.
    memoryLimit: fc.constantFrom(undefined, 2 * 4 * ROWS + 512),
    adopts: fc.boolean(),
    debug: fc.constantFrom(false, false, false, false, false, true),
  });
  let evictions = 0;
  const agrees = fc.asyncProperty(
    fc.array(anyStep, { maxLength: 30, size: 'max' }),
    settings,
    async (steps, chosen) => {
      const { values, stats } = await runScheduled(steps, chosen);
      expect(values).toEqual(runSequentially(steps));
      evictions += stats.evictions;
    },
  );
  await fc.assert(agrees, { seed, numRuns: scaled(120), endOnFailure: true });
  expect(evictions).toBeGreaterThan(0);
});

test('rounds of a program give their sequential results when they are replayed', { timeout }, async () => {
  const body = fc.array(stepOf(['for', 'for', 'reduce'], fc.constant(0)), { minLength: 10, maxLength: 16 });
  let replayedTasks = 0;
  const agrees = fc.asyncProperty(body, anyStep, async (steps, other) => {
    const rounds = Array.from({ length: 30 }, () => [...steps, { ...other, kind: 'wait' }]).flat();
    const program = [...rounds, other, ...rounds];
    const { values, stats } = await runScheduled(program);
    expect(values).toEqual(runSequentially(program));
    replayedTasks += stats.replayedTasks;
  });
  await fc.assert(agrees, { seed, numRuns: scaled(3), endOnFailure: true });
  expect(replayedTasks).toBeGreaterThan(0);
});

test('a recording, or a loop on the device, gives at each launch what its steps would', {
  timeout,
}, async () => {
  const bodyAt = (kinds, place) => fc.array(stepOf(kinds, place), { minLength: 1, maxLength: 8 });
  const recordings = fc.oneof(
    fc.record({ body: bodyAt(['for', 'grid', 'reduce', 'body', 'copy', 'set'], fc.nat(gpus.length - 1)) }),
    fc.record({
      body: bodyAt(['for', 'reduce', 'body', 'copy', 'set'], fc.constant(0)),
      loop: fc.record({ times: fc.nat(3) }),
    }),
  );
  const others = fc.array(
    anyStep.filter(({ kind }) => kind !== 'throw' && kind !== 'replace'),
    { maxLength: 4 },
  );
  const agrees = fc.asyncProperty(
    recordings,
    fc.tuple(others, others, others),
    async (recording, between) => {
      const { body, loop } = recording;
      fc.pre(body.some(({ kind }) => kind !== 'set'));
      const withLaunches = (launch) => between.flatMap((steps) => [...steps, ...launch]);
      const { values } = await runScheduled([
        { kind: 'record', body, loop },
        ...withLaunches([{ kind: 'replay' }]),
      ]);
      const rounds = Array.from({ length: loop?.times ?? 1 }, () => body).flat();
      expect(values).toEqual(runSequentially(withLaunches(rounds)));
    },
  );
  await fc.assert(agrees, { seed, numRuns: scaled(50), endOnFailure: true });
});
