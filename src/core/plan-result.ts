/** Thrown when a job cannot be planned yet, as when no stream will do. It is held until then, and planned anew. */
export class Postponement {
  readonly until: Promise<unknown>;

  constructor(until: Promise<unknown>) {
    this.until = until;
  }
}
