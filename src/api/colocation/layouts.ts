// Which layouts a colocation has, and the partitions that they need.
import { hasCode } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import type { Partition } from '../../../places/place.js';
import type { Layout } from './colocation.js';

export type Role = 'urgent' | 'bulk';

export interface ContextLayout extends Layout {
  readonly urgent: ContextPlace;
  readonly bulk: ContextPlace;
}

export type Split = Partition<readonly [number, 'rest']>;

/** The urgent work's share of the SMs in each split. Every further place costs a capture of each captured body. */
const URGENT_SHARES = [1 / 4, 1 / 2];

export function precedenceIn({ kind }: Layout, role: Role): { priority: number; preemptible: boolean } {
  return { priority: role === 'urgent' ? 1 : 0, preemptible: role === 'bulk' && kind === 'preemption' };
}

/** Leaves out the splits that the driver lacks, or that the place is too small for. */
export async function openSplits(place: ContextPlace): Promise<Split[]> {
  const splits: Split[] = [];
  try {
    const { minimum, step } = place.splitLimits;
    const sizes = URGENT_SHARES.map((share) =>
      Math.max(minimum, step * Math.floor((share * place.smCount) / step)),
    );
    for (const size of new Set(sizes)) {
      if (size + minimum <= place.smCount)
        splits.push(await place.split([size, 'rest'], { overlap: true, names: ['urgent', 'bulk'] }));
    }
  } catch (error) {
    if (hasCode(error, 'UNSUPPORTED') || hasCode(error, 'INVALID_ARGUMENT')) return splits;
    await Promise.allSettled(splits.map((split) => split.close()));
    throw error;
  }
  return splits;
}

/** Preemption comes first, since it is the likeliest to meet a target before anything is measured. */
export function layoutsOf(whole: ContextPlace, splits: readonly Split[]): readonly ContextLayout[] {
  const pairs = splits.map(({ places }) => places as readonly [ContextPlace, ContextPlace]);
  const layouts: ContextLayout[] = [
    { kind: 'preemption', urgent: whole, bulk: whole },
    { kind: 'priority', urgent: whole, bulk: whole },
  ];
  if (pairs[0]) layouts.push({ kind: 'split', urgent: whole, bulk: pairs[0][1] });
  for (const [urgent, bulk] of pairs) layouts.push({ kind: 'split', urgent, bulk });
  return Object.freeze(layouts.map((layout) => Object.freeze(layout)));
}
