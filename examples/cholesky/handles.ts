import type { GpuTaskContext, PlaceState } from 'execplace';
import type { Libraries } from './libraries.js';
import { Routines } from './routines.js';

/** Takes a body's second argument. The place must be active, as it is in a body. */
export type RoutinesFor = (task: GpuTaskContext) => Routines;

/**
 * A handle belongs to one context, so each place keeps its own. It also owns scratch memory, which calls on
 * several streams would compete for. So the place keeps handles for each stream, as cuBLAS's manual suggests.
 */
export function keepAtPlaces(libraries: Libraries): RoutinesFor {
  const byStream: PlaceState<Map<bigint, Routines>> = {
    create: () => new Map(),
    destroy(all) {
      for (const routines of all.values()) routines.close();
    },
  };

  return ({ place, stream }) => {
    const all = place.state(byStream);
    const routines = all.get(stream) ?? new Routines(libraries, stream);
    all.set(stream, routines);
    return routines;
  };
}
