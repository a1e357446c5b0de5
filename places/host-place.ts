import { ExecPlaceError } from '../native/errors.js';
import { DataPlace } from './data-place.js';
import { Described } from './describing.js';
import type { HostPlace, PlaceState } from './place.js';
import { StateCache } from './place-state.js';
import { callSynchronously, checkSynchronous } from './validation.js';

function lacks(what: string): ExecPlaceError {
  return new ExecPlaceError('INVALID_ARGUMENT', `The host place has no ${what}. Use a GPU place`);
}

class Host extends Described implements HostPlace {
  readonly kind = 'host';
  readonly context = undefined;
  readonly device = undefined;
  readonly smCount = undefined;
  readonly splitLimits = undefined;
  readonly dataPlace = DataPlace.host();
  readonly #states = new StateCache<this>(this, callSynchronously);

  activate<Result>(body: () => Result): Result {
    checkSynchronous("activate's argument", body);
    return callSynchronously("activate's argument", body);
  }

  state<Value>(kind: PlaceState<Value, this>): Value {
    return this.#states.get(kind);
  }

  pickStream(): never {
    throw lacks('streams');
  }

  async split(): Promise<never> {
    throw lacks('SMs to split');
  }

  async release(): Promise<never> {
    throw lacks('borrows to return');
  }

  override toString(): string {
    return 'the host place';
  }
}

export const host: HostPlace = new Host();
