// The eviction policy: which instances to evict first. There are no driver calls here.
import type { DataPlace } from '../../../places/data-place.js';
import type { Instance } from '../data/instance.js';
import type { LogicalData } from '../data/logical-data.js';

/** The best to evict come first. */
enum Tier {
  /** The instance is not valid. */
  Stale,
  /** No pending job uses the data. */
  Unwanted,
  Wanted,
  /** A task that was only just planned uses it. The block's next user would wait for that, and nothing would overlap. */
  Recent,
}

/** Enough blocks to keep an upload, a kernel and a download going at once, for tasks with a few blocks each. */
const MOST_RECENT = 8;

/** Data with more pieces is ranked as if it were dirty. Looking at them all would slow every eviction of other data. */
const MOST_SCANNED_PIECES = 64;

/** The instance of a whole. The pieces of tiled data are evicted together. */
export interface Victim {
  readonly data: LogicalData;
  readonly instance: Instance;
  /** The stamp of the latest planned operation on the data. */
  readonly lastUse: number;
  /** The serial of the first pending job that uses the data, or infinity. */
  readonly nextUse: number;
  readonly isDirty: boolean;
  tier: Tier;
}

/** Whether the contents would be lost with the instance at that place, so that evicting it takes a copy. */
export function isOnlyValidAt({ coherence }: LogicalData, place: DataPlace): boolean {
  const instance = coherence.instanceAt(place) as Instance;
  if (!instance.isValid || coherence.fill || coherence.poison) return false;
  return !coherence.instances.some((other) => other !== instance && other?.isValid);
}

export function isDirtyAt(whole: LogicalData, place: DataPlace): boolean {
  return whole.plannedPieces.some((piece) => isOnlyValidAt(piece, place));
}

export function lastUseOf({ coherence }: LogicalData): number {
  return Math.max(0, ...coherence.latestUses.map(({ stamp }) => stamp));
}

export function rank(residents: Iterable<LogicalData>, place: DataPlace): Victim[] {
  const victims = Array.from(residents, (data): Victim => {
    const instance = data.coherence.instanceAt(place) as Instance;
    const nextUse = data.pendingUsers?.first?.serial ?? Infinity;
    const isScanned = (data.tiling?.planned.size ?? 1) <= MOST_SCANNED_PIECES;
    const isStale =
      isScanned && !data.plannedPieces.some(({ coherence }) => coherence.instanceAt(place)?.isValid);
    const isDirty = !isScanned || isDirtyAt(data, place);
    const tier = isStale ? Tier.Stale : nextUse === Infinity ? Tier.Unwanted : Tier.Wanted;
    return { data, instance, lastUse: lastUseOf(data), nextUse, isDirty, tier };
  });

  victims.sort((a, b) => b.lastUse - a.lastUse);
  for (const victim of victims.slice(0, Math.min(MOST_RECENT, victims.length >> 1))) {
    if (victim.data.coherence.latestUses.some(({ isComplete }) => !isComplete)) victim.tier = Tier.Recent;
  }
  return victims.sort((a, b) => a.tier - b.tier || withinTier(a, b));
}

/** The one that is needed last, then a clean one, then the least recently used. */
function withinTier(a: Victim, b: Victim): number {
  if (a.tier === Tier.Recent) return a.lastUse - b.lastUse;
  return (
    (a.tier === Tier.Wanted && b.nextUse - a.nextUse) ||
    Number(a.isDirty) - Number(b.isDirty) ||
    a.lastUse - b.lastUse
  );
}
