import type { Mark } from './mark.js';
import type { Track } from './track.js';

/**
 * A vector clock: for each track, the latest position that is known to come first. It never changes, so all
 * the marks between two waits share one.
 */
export class Clock {
  static readonly start = new Clock([], []);

  readonly #positions: readonly number[];
  /** The tracks of other places, where the clock names work that was unfinished when it was made. */
  readonly #abroad: readonly Track[];

  private constructor(positions: readonly number[], abroad: readonly Track[]) {
    this.#positions = positions;
    this.#abroad = abroad;
  }

  covers(mark: Mark): boolean {
    return this.#positionOn(mark.track.id) >= mark.position;
  }

  /** Whether it still waits for work at another place. */
  get isTied(): boolean {
    for (let i = 0; i < this.#abroad.length; i++) {
      const track = this.#abroad[i] as Track;
      if (this.#positionOn(track.id) > track.completed) return true;
    }
    return false;
  }

  /** The clock of `waiter` once it has waited for `mark`. */
  after(mark: Mark, waiter: Track, tracks: readonly Track[]): Clock {
    const positions: number[] = [];
    let abroad = Clock.start.#abroad;
    for (let id = 0; id < tracks.length; id++) {
      const track = tracks[id] as Track;
      const theirs = track === mark.track ? mark.position : mark.clock.#positionOn(id);
      const position = Math.max(this.#positionOn(id), theirs);
      positions.push(position);
      if (track.station !== waiter.station && position > track.completed) abroad = [...abroad, track];
    }
    return new Clock(positions, abroad);
  }

  #positionOn(id: number): number {
    return id < this.#positions.length ? (this.#positions[id] as number) : 0;
  }
}
