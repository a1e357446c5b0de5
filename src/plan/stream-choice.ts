import type { Mark } from '../issue/mark.js';
import type { MarkSet } from '../issue/mark-set.js';
import type { TrackGroup } from '../issue/station.js';
import type { Track } from '../issue/track.js';

export function chooseTrack(group: TrackGroup, needs: MarkSet): Track {
  let isTied = false;
  let chain: Mark | undefined;
  for (let i = 0; i < needs.size; i++) {
    const mark = needs.at(i);
    const { track } = mark;
    if (track.station !== group.station || mark.clock.isTied) isTied = true;
    if (mark === track.tail && track.group === group && (chain === undefined || mark.stamp > chain.stamp))
      chain = mark;
  }
  const mayTakeUntied = !isTied || untiedCount(group) > 1;

  // A chain stays on its stream, where it needs no event.
  if (chain !== undefined && (mayTakeUntied || chain.clock.isTied)) return chain.track;
  return leastBusy(group, isTied, mayTakeUntied);
}

/** An idle stream, a new one, or the one whose last operation is the oldest. */
function leastBusy(group: TrackGroup, mayTakeTied: boolean, mayTakeUntied: boolean): Track {
  const { tracks } = group;
  let oldest: Mark | undefined;
  for (let i = 0; i < tracks.length; i++) {
    const track = tracks[i] as Track;
    if (!(track.clock.isTied ? mayTakeTied : mayTakeUntied)) continue;
    const { tail } = track;
    if (tail === undefined || tail.isComplete) return track;
    if (oldest === undefined || tail.stamp < oldest.stamp) oldest = tail;
  }
  if (mayTakeUntied && tracks.length < group.capacity) return group.grow();
  return oldest?.track ?? (tracks[0] as Track);
}

function untiedCount({ tracks, capacity }: TrackGroup): number {
  return tracks.reduce((count, track) => (track.clock.isTied ? count - 1 : count), capacity);
}
