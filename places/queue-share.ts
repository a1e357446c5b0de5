// Divides a tenant's share of a context's hardware queues between its streams and the branches of its CUDA graphs.
// native/driver/queues.h says why the queues are rationed. There are no driver calls here.

export type StreamRole = 'compute' | 'upload' | 'download';

/** The limit on streams of one role and urgency. More streams would add little overlap. */
const MOST_STREAMS: Readonly<Record<StreamRole, number>> = { compute: 4, upload: 2, download: 2 };

/**
 * How many streams may be busy at once, given `share` queues. Half of a small share is kept for graphs, unless that
 * would leave fewer than two streams.
 */
export function streamsFor(role: StreamRole, share: number): number {
  return Math.min(MOST_STREAMS[role], share, Math.max(2, Math.ceil(share / 2)));
}

/** How many more queues the graphs in flight may take together. A graph's first branch uses its stream's queue. */
export function sideBranchesFor(share: number): number {
  return share - streamsFor('compute', share);
}
