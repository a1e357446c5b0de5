// The mix of work. Loops give most of the tasks, since all else costs ten times as much or more.
import { type ExecPlace, Scheduler, type Stats } from 'execplace';
import { Cell, type Step } from './cell.js';
import { Loop } from './loop.js';
import { REQUEST_CELLS, serve } from './requests.js';

const MEMORY_LIMIT = 64 << 20;

/** Long-lived data that is updated in turn. It exceeds the limit, so each update evicts. */
const PAGE_BYTES = 1 << 20;
const PAGES = 80;

/** In each turn, at each place. */
const LOOP_TASKS = 2048;
const TURNS_PER_CHECK = 8;
/** Requests and checks. Without a bound, a backlog of them would pass for a leak. */
const MOST_UNANSWERED = 16;

export class Server {
  readonly counts = { closedData: 0, checks: 0, served: 0, failed: 0, aborted: 0 };
  /** For the loops. It has no limit, so nothing caps a leak, and their graphs always find room for temporaries. */
  readonly #roomy = new Scheduler();
  /** For the pages. Requests use both. */
  readonly #tight = new Scheduler({ memoryLimit: MEMORY_LIMIT });
  readonly #places: readonly [ExecPlace, ExecPlace];
  readonly #step: Step;
  readonly #loops: readonly Loop[];
  readonly #pages: readonly Cell[];
  readonly #unanswered: Promise<unknown>[] = [];
  #turns = 0;

  constructor(places: readonly [ExecPlace, ExecPlace], step: Step) {
    this.#places = places;
    this.#step = step;
    this.#loops = places.map((place, index) => new Loop(this.#roomy, place, step, index));
    this.#pages = Array.from({ length: PAGES }, (_, index) => new Cell(this.#tight, PAGE_BYTES).set(index));
  }

  async turn(): Promise<void> {
    const serial = this.#turns++;
    const [first, second] = this.#places;
    const places = serial % 2 === 0 ? ([first, second] as const) : ([second, first] as const);
    for (const loop of this.#loops) {
      const temporaries = await loop.submit(LOOP_TASKS);
      this.counts.closedData += temporaries;
    }

    const page = this.#pages[serial % PAGES] as Cell;
    page.compute(this.#tight.on(places[0]), this.#step, page, serial % 2 ** 30);

    const request = serve(serial % 3 === 0 ? this.#tight : this.#roomy, { serial, places, step: this.#step });
    this.#expect(request.then((fate) => this.counts[fate]++));
    this.counts.closedData += REQUEST_CELLS;

    if (serial % TURNS_PER_CHECK === 0) this.#check([page]);
    while (this.#unanswered.length > MOST_UNANSWERED) await this.#unanswered.shift();
  }

  /** Checks all that is long-lived, and leaves nothing in flight. */
  async settle(): Promise<void> {
    this.#check([]);
    await Promise.all(this.#unanswered.splice(0));
    for (const page of this.#pages) await page.check('a page');
    await Promise.all([this.#roomy.wait(), this.#tight.wait()]);
    const { peakDeviceBytes } = this.#tight.stats();
    if (peakDeviceBytes > MEMORY_LIMIT)
      throw new Error(`${peakDeviceBytes} bytes were held on the device, under a limit of ${MEMORY_LIMIT}.`);
  }

  total(count: keyof Stats): number {
    return this.#roomy.stats()[count] + this.#tight.stats()[count];
  }

  async close(): Promise<void> {
    await Promise.all([this.#roomy.close(), this.#tight.close()]);
  }

  #check(pages: readonly Cell[]): void {
    const checks = [...this.#loops.map((loop) => loop.check()), ...pages.map((page) => page.check('a page'))];
    this.#expect(Promise.all(checks).then(() => this.counts.checks++));
  }

  #expect(answer: Promise<unknown>): void {
    // Its rejection is heard when its turn comes to be awaited.
    answer.catch(() => {});
    this.#unanswered.push(answer);
  }
}
