// How a share of the hardware queues is spent. native/driver/queues.h says why it matters. There are no driver calls here.

export type StreamRole = 'compute' | 'upload' | 'download';

/** For each role and urgency. More would add little overlap. */
const MOST_STREAMS: Readonly<Record<StreamRole, number>> = { compute: 4, upload: 2, download: 2 };

/** How many streams may be busy at once. Half of a small share is kept for graphs, but not the second stream. */
export function streamsFor(role: StreamRole, share: number): number {
  return Math.min(MOST_STREAMS[role], share, Math.max(2, Math.ceil(share / 2)));
}

/** How many further queues the graphs in flight may take together. A graph's first branch uses its stream's. */
export function sideBranchesFor(share: number): number {
  return share - streamsFor('compute', share);
}
