// Random arrivals, aborts, bad requests and failing batches, against what each request alone should get.
import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { answerTo, watched } from '../../support/batchers.js';
import { newScheduler } from '../../support/fixtures.js';
import { scaled, seed } from '../../support/trials.js';

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([value, weight]) => ({ weight, arbitrary: fc.constant(value) })));

const steps = fc.array(
  fc.record({
    kind: weighted({ good: 12, spoiler: 1, misshapen: 1, abort: 2 }),
    /** Which of the earlier requests an abort is for, counting back. */
    back: fc.nat(8),
    pause: weighted({ none: 10, microtask: 2, turn: 2, answer: 1 }),
  }),
  { maxLength: 60, size: 'max' },
);
const settings = fc.record({
  maxBatch: fc.integer({ min: 1, max: 6 }),
  maxDelayMs: fc.constantFrom(0, 0, 0, 1),
  queueLimit: fc.constantFrom(6, 100),
});

test('each request gets its own answer, or the error that is its own or that of its batch', async () => {
  const scheduler = newScheduler();
  const seen = new Set();
  const property = fc.asyncProperty(settings, steps, async (options, steps) => {
    const isSpoilt = (ids) => ids.some((id) => steps[id].kind === 'spoiler');
    const spoil = async (index, ids) => {
      if (index % 3 === 0) await setImmediate();
      if (isSpoilt(ids)) throw Object.assign(new Error('planned'), { code: 'planned' });
    };
    const { batcher, batches, run } = watched(options, spoil, scheduler);

    const requests = [];
    for (const [id, { kind, back, pause }] of steps.entries()) {
      if (kind === 'abort') {
        const victim = requests.at(-1 - back);
        victim?.controller.abort();
        // An answer that was given just now has been heard of after this.
        await null;
        if (victim) expect(victim.outcome).toBeDefined();
      } else {
        const request = { id, controller: new AbortController() };
        if (batcher.queueLength === options.queueLimit) request.refusal = 'QUEUE_FULL';
        else if (kind === 'misshapen') request.refusal = 'INVALID_ARGUMENT';
        const { signal } = request.controller;
        request.settled = (
          kind === 'misshapen' ? batcher.run(Int32Array.of(id), { signal }) : run(id, { signal })
        ).then(
          (outcome) => Object.assign(request, { outcome }),
          ({ code }) => Object.assign(request, { outcome: code }),
        );
        requests.push(request);
      }
      if (pause === 'microtask') await null;
      if (pause === 'turn') await setImmediate();
      if (pause === 'answer') await requests.at(-1)?.settled;
    }
    await batcher.close();

    for (const { id, controller, refusal, outcome } of requests) {
      const batch = batches.find((ids) => ids.includes(id));
      if (refusal) expect([outcome, batch]).toEqual([refusal, undefined]);
      else if (outcome === 'ABORTED') expect(controller.signal.aborted).toBe(true);
      else expect(outcome).toEqual(isSpoilt(batch) ? 'planned' : answerTo(id));
      expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
      seen.add(typeof outcome === 'string' ? outcome : 'answer');
    }
    const sent = batches.flatMap((ids) => [...new Set(ids)]);
    expect(sent).toEqual([...new Set(sent)].sort((a, b) => a - b));
    for (const ids of batches) {
      const sizes = [1, 2, 4, options.maxBatch].filter((size) => size >= new Set(ids).size);
      expect(ids).toHaveLength(Math.min(...sizes));
    }
  });
  await fc.assert(property, { seed, numRuns: Math.max(30, scaled(60)) });
  expect([...seen].sort()).toEqual(['ABORTED', 'INVALID_ARGUMENT', 'QUEUE_FULL', 'answer', 'planned']);
});
