import { contextOf, type ExecPlace } from '../../places/exec-place.js';
import { isInBodyOf } from '../order/deadlock.js';
import type { Runtime } from '../runtime.js';
import { Lobby } from './lobby.js';
import { checkPlaces } from './place-list.js';

type Where = ExecPlace | readonly ExecPlace[] | undefined;

export function readyAt(runtime: Runtime, where: Where): Promise<void> {
  const isPlain = !Array.isArray(where) && Lobby.of(runtime).isEmpty;
  return isPlain
    ? runtime.backpressure.ready(where as ExecPlace | undefined)
    : readyAmongChoices(runtime, where);
}

/**
 * Backpressure that knows of choices. A list of places has room if its least busy one has. And tasks in line have no
 * copies planned, by which a place would tell of the memory that they hold, so an ample line is waited for first.
 */
function readyAmongChoices(runtime: Runtime, where: Where): Promise<void> {
  const { backpressure, ledger, stations } = runtime;
  const list = Array.isArray(where) ? checkPlaces("scheduler.ready's places", where) : undefined;
  const places = list ?? (where === undefined ? undefined : [contextOf("scheduler.ready's argument", where)]);

  const lobby = Lobby.of(runtime);
  if (lobby.isCrowdedAt(places) && !isInBodyOf(runtime))
    return ledger.until(() => !lobby.isCrowdedAt(places)).then(atPlace);
  return atPlace();

  function atPlace(): Promise<void> {
    if (!list) return backpressure.ready(where as ExecPlace | undefined);
    runtime.checkOpen();
    const open = checkPlaces("scheduler.ready's places", list);
    return backpressure.ready(
      open.reduce((a, b) => (stations.at(b).pending < stations.at(a).pending ? b : a)),
    );
  }
}
