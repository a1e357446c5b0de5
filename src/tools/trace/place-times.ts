import type { ExecPlace } from '../../../places/exec-place.js';
import type { Entry } from './collector.js';
import type { PlaceTimes, Span } from './trace.js';

/** How long each place was busy. The entries must be sorted by their start. */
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
  let coveredUntil = 0;
  for (const { startMs, endMs } of spans) {
    if (endMs <= coveredUntil) continue;
    total += endMs - Math.max(startMs, coveredUntil);
    coveredUntil = endMs;
  }
  return total;
}
