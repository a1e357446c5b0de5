import { describe, expect, test } from 'vitest';
import { judged, verdictOn } from '../../../src/tools/lab/result/verdict.js';
import { latenciesOf } from '../../../src/tools/lab/sweep/statistics.js';
import { resultOf, split } from './results.js';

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
