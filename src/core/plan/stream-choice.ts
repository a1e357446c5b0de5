// The policy for which stream an operation goes on.
//
// A stream that waits for another place delays all that is queued on it. So an operation joins such a stream only if it
// waits for the same places anyway. And an operation with remote waits never takes a group's last *local* stream, one
// that has none. That way a delay at one place does not spread to unrelated work at another.
import type { StreamGroup } from '../../device/streams/stream-group.js';
import type { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { StreamTimeline, SyncPoint } from '../../device/streams/timeline.js';
import { NO_REMOTE_WAITS, type RemoteWaits, type StreamOwner } from '../../device/streams/vector-clock.js';
import { RetryAfter } from '../plan-result.js';

/** Chooses within the group's `capacity`. Throws a `RetryAfter` if the operation may take no stream now. */
export function chooseStream(group: StreamGroup, needs: SyncPointSet): StreamTimeline {
  return choose(group, needs, group.capacity, group.capacity);
}

/** `chooseStream` for a kernel's launch, which chooses among `width` streams, and follows a chain on any. */
export function chooseKernelStream(group: StreamGroup, needs: SyncPointSet, width: number): StreamTimeline {
  const timeline = choose(group, needs, width, group.widest);
  if (timeline.indexInGroup < group.capacity) return timeline;
  // A further stream would take a queue from a tenant that has arrived since the last batch.
  group.reviewShare();
  const { widest } = group;
  return timeline.indexInGroup < widest ? timeline : choose(group, needs, Math.min(width, widest), widest);
}

/** Follows a chain on one of the first `chainWidth` streams, or else takes the least busy of the first `width`. */
function choose(group: StreamGroup, needs: SyncPointSet, width: number, chainWidth: number): StreamTimeline {
  let remoteWaits = NO_REMOTE_WAITS;
  // The newest need that is the last operation on one of the group's streams.
  let chain: SyncPoint | undefined;
  for (let i = 0; i < needs.size; i++) {
    const point = needs.at(i);
    const { timeline } = point;
    if (timeline.owner !== group.owner || point.clock.remoteWaits !== NO_REMOTE_WAITS)
      remoteWaits = withWaitsOf(point, remoteWaits, group);
    const isTail = point === timeline.tail && timeline.group === group && timeline.indexInGroup < chainWidth;
    if (isTail && (chain === undefined || point.stamp > chain.stamp)) chain = point;
  }
  const mayTakeLocal = remoteWaits === NO_REMOTE_WAITS || countLocalStreams(group) > 1;

  // A chain stays on its stream, where it needs no event.
  if (chain !== undefined && (mayTakeLocal || chain.clock.remoteWaits !== NO_REMOTE_WAITS))
    return chain.timeline;
  const choices = remoteWaits === NO_REMOTE_WAITS ? width : group.capacity;
  const timeline = leastBusy(group, choices, remoteWaits, mayTakeLocal);
  if (timeline !== undefined) return timeline;
  if (remoteWaits === NO_REMOTE_WAITS) return group.streamBeyondShare();
  throw new RetryAfter(needs.completion());
}

/** Of the streams that the operation may take: an idle one, a new one, or the one whose last operation is the oldest. */
function leastBusy(
  group: StreamGroup,
  choices: number,
  remoteWaits: RemoteWaits,
  mayTakeLocal: boolean,
): StreamTimeline | undefined {
  const { timelines } = group;
  let oldest: SyncPoint | undefined;
  for (let i = 0; i < timelines.length && i < choices; i++) {
    const timeline = timelines[i] as StreamTimeline;
    const theirs = timeline.clock.remoteWaits;
    if (!(theirs === NO_REMOTE_WAITS ? mayTakeLocal : isSubset(theirs, remoteWaits))) continue;
    const { tail } = timeline;
    if (tail === undefined || tail.isComplete) return timeline;
    if (oldest === undefined || tail.stamp < oldest.stamp) oldest = tail;
  }
  return mayTakeLocal && timelines.length < choices ? group.grow() : oldest?.timeline;
}

/** The other places that an operation in this group would wait for, given its needs. */
export function remoteWaitsOf(needs: readonly SyncPoint[], group: StreamGroup): RemoteWaits {
  return needs.reduce((waits, point) => withWaitsOf(point, waits, group), NO_REMOTE_WAITS);
}

function withWaitsOf({ timeline, clock }: SyncPoint, waits: RemoteWaits, group: StreamGroup): RemoteWaits {
  const all = [...waits, ...clock.remoteWaits, timeline.owner as StreamOwner].filter(
    (owner) => owner !== group.owner,
  );
  return all.length > 0 ? all : NO_REMOTE_WAITS;
}

export function isSubset(some: RemoteWaits, all: RemoteWaits): boolean {
  return some.every((owner) => all.includes(owner));
}

/** Among the streams that any operation may take. Those that the group has yet to lease count too. */
function countLocalStreams({ timelines, capacity }: StreamGroup): number {
  return (
    capacity -
    timelines.filter(({ clock }, index) => index < capacity && clock.remoteWaits !== NO_REMOTE_WAITS).length
  );
}
