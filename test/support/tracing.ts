import { expect } from 'vitest';
import { startTrace } from '../../src/tools/trace/index.js';
import { TraceHandle } from '../../src/tools/trace/trace-handle.js';
import { host } from './fixtures.js';

/** A GPU's stamps are good to about half a microsecond, and its clock meets the host's to within a few. */
const SLACK_MS = 0.01;

export async function traced(scheduler, submit, options = {}) {
  const tracing = startTrace(scheduler, options);
  await submit();
  return tracing.stop();
}

/** A trace with chosen times. Each span may list what it `reads` and `writes`, which can be any objects. */
export function traceOf(spans) {
  const entries = spans.map(({ reads = [], writes = [], place = host, ...rest }, index) => ({
    span: { kind: 'task', name: 'task', task: index + 1, stream: undefined, place, ...rest },
    places: [place],
    uses: [...reads, ...writes].map((data) => ({ data, writes: writes.includes(data) })),
  }));
  return new TraceHandle({ entries, durationMs: 0, truncated: false, untimed: 0 });
}

export const tasksOf = ({ spans }) => spans.filter(({ kind }) => kind !== 'copy');
export const namesOf = (spans) => spans.map(({ name }) => name);

/** Each is over before the next starts. */
export function expectInOrder(spans) {
  const amiss = spans.flatMap((span, index) => {
    const earliest = index === 0 ? -Infinity : spans[index - 1].endMs - SLACK_MS;
    return span.startMs >= earliest && span.endMs >= span.startMs ? [] : { index, earliest, ...span };
  });
  expect(amiss).toEqual([]);
}
