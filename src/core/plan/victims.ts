// Which copies to evict first. There are no driver calls here.
import type { DataPlace } from '../../../places/data-place.js';
import type { Copy, DataState } from '../data/logical-data.js';
import { plannedPiecesOf } from './splits.js';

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

/** A whole's block. Its pieces go together. */
export interface Victim {
  readonly data: DataState;
  readonly copy: Copy;
  readonly lastUse: number;
  readonly nextUse: number;
  readonly isDirty: boolean;
  tier: Tier;
}

/** Whether evicting it takes a copy. */
export function isOnlyCopy(data: DataState, { index }: DataPlace): boolean {
  const copy = data.copies[index] as Copy;
  if (!copy.isValid || data.fill || data.poison) return false;
  return !data.copies.some((other) => other !== copy && other?.isValid);
}

export function lastUseOf(whole: DataState): number {
  let latest = 0;
  for (const { writer, readers } of plannedPiecesOf(whole))
    latest = readers
      .toArray()
      .reduce((most, { stamp }) => Math.max(most, stamp), Math.max(latest, writer?.stamp ?? 0));
  return latest;
}

/** The serial of the first held job that uses the data, or infinity. */
function nextHeldUseOf({ heldUsers }: DataState): number {
  return heldUsers?.first?.serial ?? Infinity;
}

/** Whether a body, a loan, a recording or a `get` has the address. */
export function mustStay({ copy }: Victim): boolean {
  return copy.pins > 0 || copy.block.borrowers > 0;
}

const isInUse = ({ writer, readers }: DataState) => writer?.isComplete === false || !readers.isComplete;

export function rank(residents: Iterable<DataState>, place: DataPlace): Victim[] {
  const victims = Array.from(residents, (data): Victim => {
    const copy = data.copies[place.index] as Copy;
    const pieces = plannedPiecesOf(data);
    const nextUse = pieces.reduce((first, piece) => Math.min(first, nextHeldUseOf(piece)), Infinity);
    const isStale = !pieces.some(({ copies }) => copies[place.index]?.isValid);
    const isDirty = pieces.some((piece) => isOnlyCopy(piece, place));
    const tier = isStale ? Tier.Stale : nextUse === Infinity ? Tier.Unwanted : Tier.Wanted;
    return { data, copy, lastUse: lastUseOf(data), nextUse, isDirty, tier };
  });

  victims.sort((a, b) => b.lastUse - a.lastUse);
  for (const victim of victims.slice(0, Math.min(MOST_RECENT, victims.length >> 1))) {
    if (plannedPiecesOf(victim.data).some(isInUse)) victim.tier = Tier.Recent;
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
