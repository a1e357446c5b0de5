// Divides a tenant's share of a context's hardware queues between its streams and the branches of its CUDA graphs.
// native/driver/queues.h says why the queues are rationed. There are no driver calls here.

export type StreamRole = 'compute' | 'upload' | 'download';

/** The limit on streams of one role and urgency. More streams would add little overlap. */
const MOST_STREAMS: Readonly<Record<StreamRole, number>> = { compute: 4, upload: 2, download: 2 };

/** The limit on compute streams, with those that only small, long kernels spread over. `SpareStreams` must cover it. */
const MOST_KERNEL_STREAMS = 16;

/** The limit on one graph's branches. With this many, the GPU starts kernels as fast as it ever does. */
export const MOST_BRANCHES = 8;

/**
 * How many streams may be busy at once, given `share` queues. Half of a small share is kept for graphs, unless that
 * would leave fewer than two streams.
 */
export function streamsFor(role: StreamRole, share: number): number {
  return Math.min(MOST_STREAMS[role], share, Math.max(2, Math.ceil(share / 2)));
}

/**
 * How many streams small, long kernels may keep busy. The first of them are the ordinary compute streams. The further
 * ones leave queues for the side branches of the widest graph.
 */
export function kernelStreamsFor(share: number): number {
  return Math.max(streamsFor('compute', share), Math.min(MOST_KERNEL_STREAMS, share - (MOST_BRANCHES - 1)));
}

/**
 * How many more queues the graphs in flight may take together, for a tenant that has that many streams so far. A graph's
 * first branch uses its stream's queue.
 */
export function sideBranchesFor(share: number, streams: number): number {
  return share - Math.max(streamsFor('compute', share), streams);
}
