import { describe, expect, test } from 'vitest';
import { overallVerdictOn } from '../../../src/tools/lab/result/overview.js';
import { judged } from '../../../src/tools/lab/result/recommendation.js';
import { verdictOn } from '../../../src/tools/lab/result/verdict.js';
import { latenciesOf } from '../../../src/tools/lab/sweep/statistics.js';
import { ofRates, preemptionOf, resultOf, split, withPreemption } from './results.js';

describe('the recommendation', () => {
  test.each([
    [2, 8],
    [1, 16],
    [0.8, 16],
    [0.5, 32],
    [0.3, null],
    [null, null],
  ])('for a p99 of %s ms is %s SMs', (p99Ms, sms) => {
    expect(judged(resultOf(p99Ms)).recommendedSms).toBe(sms);
  });

  test('is never an overloaded partition, or one with too few requests', () => {
    const splits = [
      split(8, 0.1, { overloaded: true }),
      split(16, 0.1, { latenciesMs: [0.1] }),
      split(24, 0.9),
    ];
    expect(judged(resultOf(1, splits)).recommendedSms).toBe(24);
  });

  test('says what it costs, or how near the best came', () => {
    expect(verdictOn(resultOf(1))).toEqual({
      headline: 'Give the urgent work 16 SMs',
      detail: expect.stringMatching(/1 ms, with 800 µs.*116 SMs.* 88% /),
      caveats: [],
    });
    expect(verdictOn(resultOf(0.3))).toMatchObject({
      headline: 'No partition size meets a p99 of 300 µs',
      detail: expect.stringContaining('400 µs, on 32 SMs'),
    });
  });

  const sixLate = Array.from({ length: 1000 }, (_, index) => (index < 6 ? 5 : 0.5));
  const unfinished = { ...resultOf(), complete: false, trials: resultOf().trials.slice(0, 3) };
  test.each([
    [/whole device as well: Priority only\./, resultOf(4)],
    [/close call/, resultOf(1, [split(8, 0.5, { latenciesMs: sixLate })])],
    [/Larger partitions missed.*16 \+ 116/, resultOf(1, [split(8, 0.9), split(16, 1.5)])],
    [/waited 1.8 ms .* event loop/, resultOf(1, [split(8, 2, { eventLoopP99Ms: 1.8 })])],
    [/faster than they were served.*8 \+ 124/, resultOf(1, [split(8, 50, { overloaded: true })])],
    [/after 3 of 5 trials/, unfinished],
  ])('comes with the caveat %s', (caveat, result) => {
    expect(verdictOn(result).caveats).toEqual([expect.stringMatching(caveat)]);
  });
});

describe('preemption', () => {
  const beside = (p99Ms, ...preemption) => withPreemption(resultOf(p99Ms), preemptionOf(...preemption));

  test.each([
    ['has more throughput', beside(1, 0.9, 117), true, 16],
    ['has no more throughput', beside(1, 0.1, 116), false, 16],
    ['misses the target', beside(1, 1.1, 130), false, 16],
    ['is overloaded', beside(1, 0.9, 130, { overloaded: true }), false, 16],
    ['alone meets the target', beside(0.3, 0.2, 10), true, null],
    ['has no target', beside(null, 0.2, 130), false, null],
  ])(
    'that %s leaves the recommended partition as it is',
    (_, result, recommendsPreemption, recommendedSms) => {
      expect(judged(result)).toMatchObject({ recommendsPreemption, recommendedSms });
    },
  );

  test('is compared with the best partition, whichever wins', () => {
    expect(verdictOn(beside(1, 0.9, 125))).toEqual({
      headline: 'Make the bulk work preemptible',
      detail: expect.stringMatching(/^Preemption meets .* 1 ms, with 900 µs, at 95% .* has 16 SMs.* 88% /),
      caveats: [],
    });
    expect(verdictOn(beside(1, 2, 125))).toMatchObject({
      headline: 'Give the urgent work 16 SMs',
      detail: expect.stringMatching(/^It is the smallest.* With preemption the p99 was 2 ms, at 95% /),
    });
    expect(verdictOn(beside(0.3, 2, 125)).headline).toMatch(/^No partition size .* nor does preemption$/);
  });

  test('comes with the cost of a long task that cannot be cut', () => {
    const caveatsFor = (ms) =>
      verdictOn(beside(1, 2, 125, { longestUncuttable: { name: 'hash', ms } })).caveats;
    expect(caveatsFor(1.7)).toEqual([expect.stringMatching(/cannot cut .*'hash'.* 1.7 ms.*two .*3.4 ms/)]);
    expect(caveatsFor(0.1)).toEqual([]);
  });
});

describe('a sweep of several rates', () => {
  const low = (...preemption) => withPreemption(resultOf(), preemptionOf(...preemption));
  const high = (...preemption) =>
    withPreemption(resultOf(1, [split(8, 4), split(16, 2), split(32, 0.9)]), preemptionOf(...preemption));

  test('has a recommendation for each, by the one target', () => {
    const result = ofRates(low(0.5, 125), high(1.5, 100));
    expect(judged(result)).toMatchObject({
      recommendedSms: 16,
      recommendsPreemption: true,
      otherRates: [{ rate: 1000, recommendedSms: 32, recommendsPreemption: false }],
    });
    expect(judged(result, 2).otherRates).toMatchObject([{ recommendedSms: 16 }]);
  });

  test.each([
    ['For all rates: make the bulk work preemptible', ofRates(low(0.5, 125), high(0.9, 90))],
    ['For all rates: give the urgent work 32 SMs', ofRates(low(0.5, 125), high(0.9, 70))],
    ['For all rates: give the urgent work 32 SMs', ofRates(low(0.5, 125), high(1.5, 120))],
    ['Nothing meets a p99 of 600 µs at every rate', judged(ofRates(low(0.5, 125), high(0.9, 90)), 0.6)],
    ['Not every rate has been measured', { ...ofRates(low(0.5, 125), high(0.9, 90)), complete: false }],
  ])('concludes: %s (%#)', (headline, result) => {
    expect(overallVerdictOn(result).headline).toBe(headline);
  });
});

describe('the figures of a load', () => {
  /** A request each millisecond. */
  const loadOf = (latencyAt) => ({
    requests: Array.from({ length: 1001 }, (_, at) => ({
      startMs: at,
      begunMs: at + 0.25,
      endMs: at + latencyAt(at),
    })),
    isCutShort: false,
  });

  test('percentiles are by nearest rank', () => {
    const { p50Ms, p99Ms, maxMs, eventLoopP99Ms } = latenciesOf(loadOf((at) => 1001 - at));
    expect([p50Ms, p99Ms, maxMs, eventLoopP99Ms]).toEqual([501, 991, 1001, 0.25]);
  });

  test('a queue that grows is overload, and a long wait or a stall is not', () => {
    const isOverloaded = (latencyAt) => latenciesOf(loadOf(latencyAt)).overloaded;
    expect(isOverloaded((at) => 1 + at * 0.05)).toBe(true);
    expect(isOverloaded(() => 400)).toBe(false);
    expect(isOverloaded((at) => (at > 700 ? 1100 - at : 1))).toBe(false);
  });
});
