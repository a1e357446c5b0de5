import { ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import type { GpuPlace } from '../../../../places/place.js';
import { invalid } from '../../../../places/validation.js';
import type { Scheduler } from '../../../api/scheduler.js';
import type { Scope } from '../../../api/scope.js';
import { ROLES } from '../result/result.js';

/**
 * What a sweep runs. A module that exports these functions is one. Each call gets a scope of its own, which has the
 * priority of its role, and is over once its promise has resolved and the scope's tasks have finished.
 */
export interface Workload<State = undefined> {
  /** Called before each trial, with that trial's scheduler. Makes the data that calls share. */
  setup?(scheduler: Scheduler): State | Promise<State>;
  /** Serves one request. Calls overlap, since requests do not wait for each other. */
  urgent(scope: Scope, place: GpuPlace, state: State): unknown;
  /** Does one item of the bulk work, the unit of its throughput. Two are under way at all times. */
  bulk(scope: Scope, place: GpuPlace, state: State): unknown;
}

export function checkWorkload(workload: unknown): Workload<unknown> {
  if (typeof workload !== 'object' || workload === null) {
    throw invalid('The workload', 'a module or object with the functions urgent and bulk', workload);
  }
  for (const name of [...ROLES, 'setup']) {
    const value: unknown = Reflect.get(workload, name);
    if (value === undefined && name === 'setup') continue;
    if (value === undefined) {
      throw new ExecPlaceError(
        'INVALID_ARGUMENT',
        `The workload must export a function ${name}(scope, place, state), but it exports ${show(Object.keys(workload))}`,
      );
    }
    // Calling a generator runs none of its code, which would pass for very fast work.
    if (typeof value !== 'function' || /Generator/.test(value.constructor.name)) {
      throw invalid(`The workload's ${name}`, 'a plain or async function', value);
    }
  }
  return workload as Workload<unknown>;
}
