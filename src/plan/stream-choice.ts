// Which stream an operation goes on.
//
// A stream that waits for another place is *tied*. Work with no such dependency never goes on a tied stream,
// and tied work never takes the last stream that is not, so one place's delays do not spread to the next.
import type { Mark } from '../issue/mark.js';
import type { MarkSet } from '../issue/mark-set.js';
import type { TrackGroup } from '../issue/station.js';
import type { Track } from '../issue/track.js';

export function chooseTrack(group: TrackGroup, needs: MarkSet): Track {
  const { tracks } = group;
  let isTied = false;
  let chain: Mark | undefined;
  for (let i = 0; i < needs.size; i++) {
    const mark = needs.at(i);
    isTied ||= mark.track.station !== group.station || mark.clock.isTied;
    const isTail = mark === mark.track.tail && mark.track.group === group;
    if (isTail && (chain === undefined || mark.stamp > chain.stamp)) chain = mark;
  }
  const mayTakeUntied = !isTied || untiedCount(group) > 1;

  // A chain stays on its stream, where it needs no event.
  if (chain !== undefined && (mayTakeUntied || chain.clock.isTied)) return chain.track;

  // Otherwise an idle stream, a new one, or the one whose last operation is the oldest.
  let oldest: Track | undefined;
  for (let i = 0; i < tracks.length; i++) {
    const track = tracks[i] as Track;
    if (track.clock.isTied ? !isTied : !mayTakeUntied) continue;
    if (track.backlog === 0) return track;
    if (oldest === undefined || stampOf(track) < stampOf(oldest)) oldest = track;
  }
  if (mayTakeUntied && tracks.length < group.capacity) return group.grow();
  return oldest ?? (tracks[0] as Track);
}

function untiedCount({ tracks, capacity }: TrackGroup): number {
  return tracks.reduce((count, track) => (track.clock.isTied ? count - 1 : count), capacity);
}

function stampOf(track: Track): number {
  return (track.tail as Mark).stamp;
}
