/** Work of this rank holds nothing, and expedites nothing. */
export const LOWEST_RANK = -1;

/** How a tenant's work stands to other work on its device. */
export interface Precedence {
  /** Its priority, clamped to the levels that the driver has. */
  readonly urgency: number;
  /** Its urgency, or the lowest rank if it is preemptible and its priority is negative, or if it only orders streams. */
  readonly rank: number;
  /** Whether the lanes issue it in slices, and hold it while work of a higher rank can run. */
  readonly isPreemptible: boolean;
}

export function isSamePrecedence(a: Precedence, b: Precedence): boolean {
  return a.rank === b.rank && a.isPreemptible === b.isPreemptible;
}

/** Whether its streams only order other work. */
export function isBystander({ rank, isPreemptible }: Precedence): boolean {
  return rank === LOWEST_RANK && !isPreemptible;
}
