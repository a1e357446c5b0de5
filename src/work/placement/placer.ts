import type { ContextPlace } from '../../../places/context-place.js';
import type { Mark } from '../../device/streams/mark.js';
import { Kinds } from './perf-models.js';
import type { Post } from './place-load.js';
import { Line, type Waiter } from './ready-queue.js';

/** One scheduler's tasks that have yet to get a place, and what it has measured. Its scopes share it. */
export class Lobby {
  readonly kinds = new Kinds();
  /** Those that are not empty. */
  #lines: Line[] = [];

  get isEmpty(): boolean {
    return this.#lines.length === 0;
  }

  /**
   * The waiter may have its place by the time that this returns. It stands aside until the marks are complete, since it
   * would only take the room of tasks that can run.
   */
  enter(waiter: Waiter, posts: readonly Post[], marks: readonly Mark[]): void {
    const line = this.#lineFor(posts);
    line.expect(waiter);
    let awaited = marks.length + 1;
    const countDown = () => {
      if (--awaited > 0) return;
      line.add(waiter);
      this.moveOn();
    };
    for (const mark of marks) mark.track.whenComplete(mark, countDown);
    countDown();
  }

  #lineFor(posts: readonly Post[]): Line {
    const isTheirs = (line: Line) =>
      line.posts.length === posts.length && posts.every((post) => line.posts.includes(post));
    let line = this.#lines.find(isTheirs);
    if (!line) {
      line = new Line(posts);
      this.#lines.push(line);
    }
    return line;
  }

  /** Gives out places while there is room. Where lines share a place, the one with the oldest task goes first. */
  moveOn(): void {
    while (this.#lines.sort((a, b) => a.firstSerial - b.firstSerial).some((line) => line.advance()));
    this.#lines = this.#lines.filter(({ length }) => length > 0);
  }

  /** Whether an ample line waits for any of the places. Undefined stands for all. */
  isCrowdedAt(places: readonly (ContextPlace | undefined)[] | undefined): boolean {
    const isMeant = ({ site }: Post) => places?.includes(site.station.place) ?? true;
    return this.#lines.some(({ isAmple, posts }) => isAmple && posts.some(isMeant));
  }
}
