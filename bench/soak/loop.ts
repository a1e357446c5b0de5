import type { ExecPlace, Scheduler } from 'execplace';
import { Cell, type Step } from './cell.js';

const TEMPORARY_BYTES = [256, 1536, 12 << 10, 40 << 10];
const STATE_BYTES = 1024;
/** On the state, between two temporaries. */
const PLAIN_STEPS = 6;
const ROUND_TASKS = TEMPORARY_BYTES.length * (PLAIN_STEPS + 2);

/** The bulk of the tasks: independent chains of small launches at one place, which pass through temporaries. */
export class Loop {
  readonly #scheduler: Scheduler;
  readonly #place: ExecPlace;
  readonly #step: Step;
  readonly #chains: readonly { readonly state: Cell; readonly temporaryBytes: number }[];
  #salt = 0;

  constructor(scheduler: Scheduler, place: ExecPlace, step: Step, seed: number) {
    this.#scheduler = scheduler;
    this.#place = place;
    this.#step = step;
    this.#chains = TEMPORARY_BYTES.map((temporaryBytes) => ({
      state: new Cell(scheduler, STATE_BYTES).set(seed + temporaryBytes),
      temporaryBytes,
    }));
  }

  /** Submits at least that many tasks, and returns how much data it made and closed. */
  async submit(tasks: number): Promise<number> {
    await this.#scheduler.ready(this.#place);
    const gpu = this.#scheduler.on(this.#place);
    const rounds = Math.ceil(tasks / ROUND_TASKS);
    for (let round = 0; round < rounds; round++) {
      const salt = this.#salt++ % 2 ** 30;
      for (const { state, temporaryBytes } of this.#chains) {
        const temporary = new Cell(this.#scheduler, temporaryBytes).compute(gpu, this.#step, state, salt);
        state.compute(gpu, this.#step, temporary, salt + 1);
        temporary.data.close();
        for (let i = 0; i < PLAIN_STEPS; i++) state.compute(gpu, this.#step, state, salt + i);
      }
    }
    return rounds * this.#chains.length;
  }

  /** Covers every launch so far. */
  check(): Promise<unknown> {
    return Promise.all(this.#chains.map(({ state }) => state.check("a loop's state")));
  }
}
