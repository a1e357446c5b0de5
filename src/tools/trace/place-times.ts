import type { ExecPlace } from '../../../places/exec-place.js';
import type { Entry } from './collector.js';
import type { PlaceTimes, Span } from './trace.js';

/** The entries are in the order of their starts. */
export function placeTimesOf(entries: readonly Entry[]): PlaceTimes[] {
  const spansAt = new Map<ExecPlace, Span[]>();
  for (const { span, places } of entries) {
    for (const place of places) {
      const spans = spansAt.get(place) ?? [];
      spansAt.set(place, spans);
      spans.push(span);
    }
  }
  return Array.from(spansAt, ([place, spans]) => ({
    place,
    busyMs: timeCoveredBy(spans.filter(({ kind }) => kind !== 'copy')),
    copyingMs: timeCoveredBy(spans.filter(({ kind }) => kind === 'copy')),
  }));
}

function timeCoveredBy(spans: readonly Span[]): number {
  let total = 0;
  let reached = 0;
  for (const { startMs, endMs } of spans) {
    if (endMs <= reached) continue;
    total += endMs - Math.max(startMs, reached);
    reached = endMs;
  }
  return total;
}
