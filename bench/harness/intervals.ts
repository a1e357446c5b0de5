export interface Interval {
  readonly startMs: number;
  readonly endMs: number;
}

/** The share of the span that lies outside the union of the requests, which are in the order of their starts. */
export function idleShareOf(requests: readonly Interval[], span: Interval): number {
  let [busyMs, coveredUntil] = [0, span.startMs];
  for (const { startMs, endMs } of requests) {
    const until = Math.max(coveredUntil, Math.min(endMs, span.endMs));
    busyMs += Math.max(0, until - Math.max(startMs, coveredUntil));
    coveredUntil = until;
  }
  return 1 - busyMs / (span.endMs - span.startMs);
}
