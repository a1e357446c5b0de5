// Which stream an operation goes on.
//
// A stream that waits for another place is *tied* to it. Work goes on a tied stream only if it waits for the
// same places anyway, and tied work never takes the last stream that is not, so delays do not spread.

import type { Mark } from '../../device/streams/mark.js';
import type { Station } from '../../device/streams/place-runtime.js';
import type { TrackGroup } from '../../device/streams/stream-group.js';
import type { MarkSet } from '../../device/streams/sync-point-set.js';
import type { Track } from '../../device/streams/timeline.js';
import { NO_TIES, type Ties } from '../../device/streams/vector-clock.js';
import { Postponement } from '../plan-result.js';

export function chooseTrack(group: TrackGroup, needs: MarkSet): Track {
  let ties = NO_TIES;
  let chain: Mark | undefined;
  for (let i = 0; i < needs.size; i++) {
    const mark = needs.at(i);
    const { track } = mark;
    if (track.station !== group.station || mark.clock.ties !== NO_TIES) ties = withTiesOf(mark, ties, group);
    const isOpenEnd = mark === track.tail && track.group === group && track.rank < group.capacity;
    if (isOpenEnd && (chain === undefined || mark.stamp > chain.stamp)) chain = mark;
  }
  const mayTakeUntied = ties === NO_TIES || untiedCount(group) > 1;

  // A chain stays on its stream, where it needs no event.
  if (chain !== undefined && (mayTakeUntied || chain.clock.ties !== NO_TIES)) return chain.track;
  const track = leastBusy(group, ties, mayTakeUntied);
  if (track !== undefined) return track;
  if (ties === NO_TIES) return group.untiedBeyondShare();
  throw new Postponement(needs.completion());
}

/** An idle stream, a new one, or the one whose last operation is the oldest. */
function leastBusy(group: TrackGroup, ties: Ties, mayTakeUntied: boolean): Track | undefined {
  const { tracks } = group;
  let oldest: Mark | undefined;
  for (let i = 0; i < tracks.length; i++) {
    const track = tracks[i] as Track;
    const theirs = track.clock.ties;
    if (!(theirs === NO_TIES ? mayTakeUntied : isSubset(theirs, ties))) continue;
    const { tail } = track;
    if (tail === undefined || tail.isComplete) return track;
    if (oldest === undefined || tail.stamp < oldest.stamp) oldest = tail;
  }
  return mayTakeUntied && tracks.length < group.capacity ? group.grow() : oldest?.track;
}

/** The other places that an operation with these needs would wait for. */
export function tiesOf(needs: readonly Mark[], group: TrackGroup): Ties {
  return needs.reduce((ties, mark) => withTiesOf(mark, ties, group), NO_TIES);
}

function withTiesOf({ track, clock }: Mark, ties: Ties, group: TrackGroup): Ties {
  const all = [...ties, ...clock.ties, track.station as Station].filter(
    (station) => station !== group.station,
  );
  return all.length > 0 ? all : NO_TIES;
}

export function isSubset(some: Ties, all: Ties): boolean {
  return some.every((station) => all.includes(station));
}

function untiedCount({ tracks, capacity }: TrackGroup): number {
  return capacity - tracks.filter((track) => track.clock.ties !== NO_TIES).length;
}
