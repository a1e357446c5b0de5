// Which copies to evict first. There are no driver calls here.
import type { DataPlace } from '../../places/data-place.js';
import type { Copy, DataState } from '../data/state.js';
import { nextHeldUseOf } from '../order/dependencies.js';

/** The best first. */
enum Tier {
  Stale,
  /** No queued task uses it. */
  Unwanted,
  Wanted,
  /** Whatever took its block would wait for a task that has only just been planned, and so overlap nothing. */
  Recent,
}

/** Enough to keep an upload, a kernel and a download going at once, for tasks with a few blocks each. */
const MOST_RECENT = 8;

export interface Victim {
  readonly data: DataState;
  readonly copy: Copy;
  readonly lastUse: number;
  readonly nextUse: number;
  readonly isDirty: boolean;
  tier: Tier;
}

/** Whether evicting it takes a copy. */
export function isOnlyCopy(data: DataState, copy: Copy): boolean {
  if (!copy.isValid || data.fill || data.poison) return false;
  return !data.copies.some((other) => other !== copy && other?.isValid);
}

export function lastUseOf({ writer, readers }: DataState): number {
  return readers.toArray().reduce((latest, { stamp }) => Math.max(latest, stamp), writer?.stamp ?? 0);
}

export function rank(residents: Iterable<DataState>, place: DataPlace): Victim[] {
  const victims = Array.from(residents, (data): Victim => {
    const copy = data.copies[place.index] as Copy;
    const nextUse = nextHeldUseOf(data);
    const tier = !copy.isValid ? Tier.Stale : nextUse === Infinity ? Tier.Unwanted : Tier.Wanted;
    return { data, copy, lastUse: lastUseOf(data), nextUse, isDirty: isOnlyCopy(data, copy), tier };
  });

  victims.sort((a, b) => b.lastUse - a.lastUse);
  for (const victim of victims.slice(0, Math.min(MOST_RECENT, victims.length >> 1))) {
    const { writer, readers } = victim.data;
    if (writer?.isComplete === false || !readers.isComplete) victim.tier = Tier.Recent;
  }
  return victims.sort((a, b) => a.tier - b.tier || withinTier(a, b));
}

function withinTier(a: Victim, b: Victim): number {
  if (a.tier === Tier.Recent) return a.lastUse - b.lastUse;
  return (
    (a.tier === Tier.Wanted && b.nextUse - a.nextUse) ||
    Number(a.isDirty) - Number(b.isDirty) ||
    a.lastUse - b.lastUse
  );
}
