/** How a tenant's work stands to other work on its device. */
export interface Precedence {
  /** Its priority, clamped to the levels that the driver has. */
  readonly urgency: number;
  /** Its urgency, or -1 if it is preemptible and its priority is negative. */
  readonly rank: number;
  /** Whether the lanes issue it in slices, and hold it while work of a higher rank can run. */
  readonly isPreemptible: boolean;
}
