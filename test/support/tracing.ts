import { expect } from 'vitest';
import { startTrace } from '../../src/trace/index.js';

/** A GPU's stamps are good to about half a microsecond, and its clock meets the host's to within a few. */
const SLACK_MS = 0.01;

export async function traced(scheduler, submit, options = {}) {
  const tracing = startTrace(scheduler, options);
  await submit();
  return tracing.stop();
}

export const tasksOf = ({ spans }) => spans.filter(({ kind }) => kind !== 'copy');
export const namesOf = (spans) => spans.map(({ name }) => name);

/** Each is over before the next starts. */
export function expectInOrder(spans) {
  const amiss = spans.flatMap((span, index) => {
    const earliest = index === 0 ? -Infinity : spans[index - 1].end - SLACK_MS;
    return span.start >= earliest && span.end >= span.start ? [] : { index, earliest, ...span };
  });
  expect(amiss).toEqual([]);
}
