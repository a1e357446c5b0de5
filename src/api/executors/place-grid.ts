import { Described } from '../../../places/describing.js';
import { checkPlaces } from '../../../places/place-list.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import { parallelFor, type Team } from '../parallel/loop.js';
import type { GridOptions } from '../parallel/parallel-for.js';
import { CYCLIC_ROUNDS } from '../parallel/shares.js';
import type { Runtime } from '../runtime.js';
import type { ScopeState } from '../submission/scope-state.js';
import type { Task } from './executor.js';
import { Submitter } from './submitter.js';

/** The object behind `Grid`. */
export class PlaceGrid extends Described implements Team {
  readonly runtime: Runtime;
  readonly launchers: readonly Submitter[];
  readonly rounds: number;

  constructor(runtime: Runtime, scope: ScopeState | undefined, list: unknown, options: GridOptions) {
    super();
    if (!Array.isArray(list)) throw invalid("grid's places", 'an array of GPU places', list);
    checkPlaces("grid's places", list);
    checkOptions('grid', options, ['shares', 'name', 'priority', 'signal']);
    const { shares = 'blocked', ...common } = options;
    if (shares !== 'blocked' && shares !== 'cyclic') throw invalid('shares', "'blocked' or 'cyclic'", shares);
    this.runtime = runtime;
    this.launchers = list.map((place) => new Submitter(runtime, scope, place.checkOpen(), common));
    this.rounds = shares === 'cyclic' ? CYCLIC_ROUNDS : 1;
  }

  parallelFor(shape: unknown, args: unknown, body: unknown): Task<unknown> {
    return parallelFor(this, shape, args, body);
  }

  override toString(): string {
    return `a grid of ${this.launchers.map(({ site }) => site?.station.place).join(' and ')}`;
  }
}
