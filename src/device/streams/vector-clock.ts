import type { Mark } from './mark.js';
import type { Station } from './place-runtime.js';
import type { Track } from './timeline.js';

export type Ties = readonly Station[];
export const NO_TIES: Ties = [];

const NO_TRACKS: readonly Track[] = [];

/**
 * A vector clock: for each track, the latest position that is known to come first. It changes only before its
 * first mark is made, so all the marks between two waits share one.
 */
export class Clock {
  /** By track id. */
  readonly positions: number[];
  /** The tracks of other places, where it names work that was unfinished when it was made. */
  abroad: readonly Track[];

  constructor(before?: Clock) {
    this.positions = before ? before.positions.slice() : [];
    this.abroad = before ? before.abroad : NO_TRACKS;
  }

  covers({ track, position }: Mark): boolean {
    return track.id < this.positions.length && (this.positions[track.id] as number) >= position;
  }

  /** The other places for whose work it still waits. */
  get ties(): Ties {
    return this.abroad === NO_TRACKS ? NO_TIES : this.#findTies();
  }

  #findTies(): Ties {
    const awaited = this.abroad.filter((track) => (this.positions[track.id] as number) > track.completed);
    if (awaited.length === 0) this.abroad = NO_TRACKS;
    return awaited.length === 0 ? NO_TIES : awaited.map((track) => track.station as Station);
  }

  /** Takes in that `waiter` has waited for `mark`, and so for all that came before it. */
  absorb(mark: Mark, waiter: Track, tracks: readonly Track[]): void {
    const { positions } = this;
    const theirs = mark.clock.positions;
    while (positions.length < tracks.length) positions.push(0);
    for (let id = 0; id < theirs.length; id++) {
      const position = theirs[id] as number;
      if (position > (positions[id] as number)) positions[id] = position;
    }
    positions[mark.track.id] = mark.position;

    const staysHome = mark.track.station === waiter.station && mark.clock.abroad === NO_TRACKS;
    if (!staysHome || this.abroad !== NO_TRACKS) this.#findAbroad(waiter, tracks);
  }

  #findAbroad({ station }: Track, tracks: readonly Track[]): void {
    const abroad = tracks.filter(
      (track) => track.station !== station && (this.positions[track.id] as number) > track.completed,
    );
    this.abroad = abroad.length > 0 ? abroad : NO_TRACKS;
  }
}
