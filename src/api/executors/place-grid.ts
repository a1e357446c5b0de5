import { Described } from '../../../places/describing.js';
import { checkPlaces } from '../../../places/place-list.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import { CYCLIC_ROUNDS } from '../../work/loops/work-division.js';
import type { Task } from '../../work/tasks/task.js';
import { LoopExecutor } from '../parallel/loop-executor.js';
import type { GridOptions, LoopOptions } from '../parallel/parallel-for.js';
import type { ScopeState } from '../submission/scope-state.js';
import { type SubmitServices, Submitter } from './submitter.js';

/** The object behind `Grid`. */
export class PlaceGrid extends Described {
  readonly #submitters: readonly Submitter[];
  readonly #loops: LoopExecutor;

  constructor(services: SubmitServices, scope: ScopeState | undefined, list: unknown, options: GridOptions) {
    super();
    if (!Array.isArray(list)) throw invalid("grid's places", 'an array of GPU places', list);
    checkPlaces("grid's places", list);
    checkOptions('grid', options, ['shares', 'name', 'priority', 'preemptible', 'signal']);
    const { shares = 'blocked', ...common } = options;
    if (shares !== 'blocked' && shares !== 'cyclic') throw invalid('shares', "'blocked' or 'cyclic'", shares);
    this.#submitters = list.map((place) => new Submitter(services, scope, place.checkOpen(), common));
    this.#loops = new LoopExecutor(services, this.#submitters, shares === 'cyclic' ? CYCLIC_ROUNDS : 1);
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options?: LoopOptions): Task<unknown> {
    return this.#loops.parallelFor(shape, args, body, options);
  }

  override toString(): string {
    return `a grid of ${this.#submitters.map(({ tenant }) => tenant?.place).join(' and ')}`;
  }
}
