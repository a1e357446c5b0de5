import { Described } from '../../../places/describing.js';
import { checkPlaces } from '../../../places/place-list.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import { CYCLIC_ROUNDS } from '../../work/loops/work-division.js';
import type { Task } from '../../work/tasks/task.js';
import { type LoopPlaces, parallelFor } from '../parallel/loop.js';
import type { GridOptions, LoopOptions } from '../parallel/parallel-for.js';
import type { ScopeState } from '../submission/scope-state.js';
import { type SubmitServices, Submitter } from './submitter.js';

/** The object behind `Grid`. */
export class PlaceGrid extends Described implements LoopPlaces {
  readonly launchers: readonly Submitter[];
  readonly rounds: number;
  readonly #services: SubmitServices;

  constructor(services: SubmitServices, scope: ScopeState | undefined, list: unknown, options: GridOptions) {
    super();
    if (!Array.isArray(list)) throw invalid("grid's places", 'an array of GPU places', list);
    checkPlaces("grid's places", list);
    checkOptions('grid', options, ['shares', 'name', 'priority', 'preemptible', 'signal']);
    const { shares = 'blocked', ...common } = options;
    if (shares !== 'blocked' && shares !== 'cyclic') throw invalid('shares', "'blocked' or 'cyclic'", shares);
    this.#services = services;
    this.launchers = list.map((place) => new Submitter(services, scope, place.checkOpen(), common));
    this.rounds = shares === 'cyclic' ? CYCLIC_ROUNDS : 1;
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options?: LoopOptions): Task<unknown> {
    return parallelFor(this.#services, this, shape, args, body, options);
  }

  override toString(): string {
    return `a grid of ${this.launchers.map(({ tenant }) => tenant?.place).join(' and ')}`;
  }
}
