// The policy alone, with invented times.
import { describe, expect, test } from 'vitest';
import { PerfModel } from '../../../src/work/placement/perf-model.js';
import { LOOKAHEAD, nextMatch } from '../../../src/work/placement/policy.js';

const STREAMS = 4;

const newPlaces = (sizes = [16, 40, 76]) =>
  sizes.map((smCount) => ({ smCount, streams: STREAMS, booked: new Map(), otherTasks: 0, isStalled: false }));

function measured(places, milliseconds) {
  const times = new PerfModel();
  for (const [index, time] of milliseconds.entries()) {
    if (time !== undefined) times.record(places[index], time);
  }
  return times;
}

const taskOf = (model, more) => ({
  model,
  overtaken: 0,
  awaitedAt: () => 0,
  bytesMissingAt: () => 0,
  ...more,
});
const only = (where, amount) => (place) => (place === where ? amount : 0);
const smsFor = (task, places, length = 1) => nextMatch([task], length, places)?.place.smCount;

describe('one task', () => {
  test('goes to the most SMs if nothing is measured, or all are as fast', () => {
    const places = newPlaces();
    expect(smsFor(taskOf(new PerfModel()), places)).toBe(76);
    expect(smsFor(taskOf(measured(places, [1, 1, 1])), places)).toBe(76);
  });

  test('goes by what was measured, whatever the SMs', () => {
    const places = newPlaces();
    expect(smsFor(taskOf(measured(places, [1, 2, 3])), places)).toBe(16);
  });

  test('avoids booked work, and that of others', () => {
    const places = newPlaces();
    const times = measured(places, [5, 2, 1]);
    places[2].booked.set(times, 3);
    expect(smsFor(taskOf(times), places)).toBe(76);
    places[2].booked.set(times, 5);
    expect(smsFor(taskOf(times), places)).toBe(40);
    places[1].otherTasks = 2;
    expect(smsFor(taskOf(times), places)).toBe(76);
  });

  test('goes to its data if the copy would cost more than the faster place saves', () => {
    const places = newPlaces([40, 76]);
    const times = measured(places, [2, 1]);
    expect(smsFor(taskOf(times, { bytesMissingAt: only(places[1], 1e6) }), places)).toBe(76);
    expect(smsFor(taskOf(times, { bytesMissingAt: only(places[1], 1e8) }), places)).toBe(40);
  });

  test('stays with its chain for a small gain, however long the line, and leaves it for a large one', () => {
    const places = newPlaces([40, 76]);
    const awaitedAt = only(places[0], 1);
    expect(smsFor(taskOf(measured(places, [1.1, 1]), { awaitedAt }), places, 1000)).toBe(40);
    expect(smsFor(taskOf(measured(places, [2, 1]), { awaitedAt }), places)).toBe(76);
  });

  test('waits while its chain is booked far ahead, unless no booked task would end that wait', () => {
    const places = newPlaces();
    const task = taskOf(measured(places, [5, 5, 5]), { awaitedAt: only(places[2], 2) });
    expect(smsFor(task, places)).toBe(76);
    places[2].booked.set(task.model, 2);
    expect(smsFor(task, places)).toBeUndefined();
    expect(nextMatch([task, taskOf(task.model)], 2, places)?.place.smCount).toBe(40);
  });

  test('waits for a full, fast place at the end of the line, and takes a slow one before that', () => {
    const places = newPlaces([16, 76]);
    const times = measured(places, [20, 2]);
    places[1].booked.set(times, 2 * STREAMS);
    expect(smsFor(taskOf(times), places, 1)).toBeUndefined();
    expect(smsFor(taskOf(times), places, 100)).toBe(16);
    places[1].isStalled = true;
    expect(smsFor(taskOf(times), places, 1)).toBe(76);
  });

  test('tries an idle place that it has never run at, one task at a time', () => {
    const places = newPlaces([16, 76]);
    const times = measured(places, [undefined, 1]);
    places[1].booked.set(times, 2);
    expect(smsFor(taskOf(times), places)).toBe(16);
    places[0].booked.set(times, 1);
    expect(smsFor(taskOf(times), places)).toBe(76);
  });

  test('in time tries again where it once was slow', () => {
    const places = newPlaces([40, 76]);
    const times = measured(places, [2, 50]);
    let runs = 0;
    for (; runs < 1000 && smsFor(taskOf(times), places) === 40; runs++) times.record(places[0], 2);
    expect(runs).toBe(256);
  });
});

test('a large place takes the task that gains from it first, but not for ever', () => {
  const places = newPlaces([16, 76]);
  const [flat, scaling] = [taskOf(measured(places, [4, 4])), taskOf(measured(places, [19, 4]))];
  expect(nextMatch([flat, scaling], 2, places)?.place).toBe(places[1]);
  expect(nextMatch([flat, scaling], 2, places)?.task).toBe(scaling);
  flat.overtaken = LOOKAHEAD;
  expect(nextMatch([flat, scaling], 2, places)?.task).toBe(flat);
});

test('a place with room takes a task whose data it has, before one whose data is elsewhere', () => {
  const places = newPlaces([76, 76]);
  const times = measured(places, [4, 4]);
  const [away, near] = places.map((inputPlace) =>
    taskOf(times, { inputPlace, bytesMissingAt: (place) => (place === inputPlace ? 0 : 1e8) }),
  );
  places[0].booked.set(times, 2 * STREAMS);
  expect(nextMatch([away], 100, places)?.task).toBe(away);
  expect(nextMatch([away, near], 100, places)?.task).toBe(near);
});

/**
 * A burst on a model of a GPU. A task waits for a stream, has the place's SMs to itself for `work` divided by their
 * number, and then keeps only its stream for `delay`. `assign` is called whenever a task has ended.
 */
function makespan(kinds, assign) {
  const places = newPlaces().map((place) => ({ ...place, smsFreeAt: 0, freeAt: Array(STREAMS).fill(0) }));
  const times = new Map(kinds.map((kind) => [kind, new PerfModel()]));
  const line = kinds.map((kind) => taskOf(times.get(kind), { kind }));
  const running = [];
  const book = ({ task, place }, change) =>
    place.booked.set(task.model, (place.booked.get(task.model) ?? 0) + change);
  for (let now = 0; ; ) {
    for (let match = assign(line, places); match; match = assign(line, places)) {
      const { task, place } = match;
      for (const earlier of line.slice(0, line.indexOf(task))) earlier.overtaken++;
      line.splice(line.indexOf(task), 1);
      book(match, 1);
      const start = Math.max(now, place.freeAt.sort((a, b) => a - b)[0]);
      if (task.kind.work) place.smsFreeAt = Math.max(start, place.smsFreeAt) + task.kind.work / place.smCount;
      place.freeAt[0] = (task.kind.work ? place.smsFreeAt : start) + task.kind.delay;
      running.push({ ...match, start, end: place.freeAt[0] });
    }
    const first = running.sort((a, b) => a.end - b.end).shift();
    if (!first) return line.length === 0 ? now : Number.NaN;
    now = first.end;
    first.task.model.record(first.place, first.end - first.start);
    book(first, -1);
  }
}

const byPolicy = (line, places) => nextMatch(line.slice(0, LOOKAHEAD), line.length, places);

/** Deals each kind out in proportion to its weights. */
function byWeights(weightsOf) {
  const given = new Map();
  return ([task], places) => {
    if (!task) return undefined;
    const counts = given.get(task.kind) ?? [0, 0, 0];
    given.set(task.kind, counts);
    const claims = weightsOf(task.kind).map((weight, index) => (counts[index] + 1) / weight);
    const index = claims.indexOf(Math.min(...claims));
    counts[index]++;
    return { task, place: places[index] };
  };
}

const WEIGHTS = [
  [1, 1, 1],
  [16, 40, 76],
  [0, 40, 76],
  [0, 1, 4],
  [0, 0, 1],
  [1, 1, 0],
  [2, 2, 1],
  [2, 1, 0],
];
const wide = { work: 13, delay: 0 };

test.each([
  ['scale with SMs', [wide], true],
  ['do not scale', [{ work: 0, delay: 1.2 }], false],
  ['are mixed', [wide, { work: 0, delay: 1.2 }], true],
  ['are mixed, and mostly wait', [wide, { work: 0, delay: 5 }], false],
  ['are mixed, and mostly compute', [wide, { work: 0, delay: 0.2 }], true],
])(
  'a cold burst of tasks that %s ends within a tenth of the best fixed assignment',
  (_, kinds, beatsTurns) => {
    const burst = Array.from({ length: 600 }, (_, index) => kinds[index % kinds.length]);
    const fixed = WEIGHTS.flatMap((first) =>
      WEIGHTS.map((second) =>
        makespan(
          burst,
          byWeights((kind) => (kind === wide ? first : second)),
        ),
      ),
    );
    const chosen = makespan(burst, byPolicy);
    expect(chosen).toBeLessThan(1.1 * Math.min(...fixed));
    expect(chosen).toBeLessThan((beatsTurns ? 0.8 : 1.02) * fixed[0]);
  },
);
