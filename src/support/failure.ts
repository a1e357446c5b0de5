import { ExecPlaceError } from '../../native/errors.js';

/** Whose `wait()` reports a job's failure: the job's scope, or else `ROOT_SCOPE`. Only its identity matters. */
export type ErrorScope = object;

/** The scheduler itself, for all that belongs to no scope. */
export const ROOT_SCOPE: ErrorScope = {};

/** One thing that went wrong. The failed job shares this object with all the jobs that depend on it. */
export class Failure {
  readonly error: ExecPlaceError;
  /** The serial of the failed job, or 0 if a lane or the user's allocator failed. */
  readonly serial: number;
  readonly scope: ErrorScope;
  /** The scopes for which the failure log has an entry. */
  readonly loggedFor = new WeakSet<ErrorScope>();
  /** The scopes whose `wait()` need not report it, since the program has seen it there. */
  readonly reportedTo = new WeakSet<ErrorScope>();

  constructor(error: ExecPlaceError, serial: number, scope: ErrorScope) {
    this.error = error;
    this.serial = serial;
    this.scope = scope;
    if (error.code === 'ABORTED') this.reportedTo.add(scope);
  }

  /**
   * Notes that the failure has rejected a `done` or a `get` in `scope`. If either that scope or the one that
   * failed is the root scope, the failure counts as reported in the one that failed too.
   */
  markReported(scope: ErrorScope): void {
    this.reportedTo.add(scope);
    if (scope === ROOT_SCOPE || this.scope === ROOT_SCOPE) this.reportedTo.add(this.scope);
  }

  /** The error for a job that is skipped because of this failure. */
  errorFor(dependent: string): ExecPlaceError {
    const { error } = this;
    return new ExecPlaceError(
      error.code === 'DEVICE_FAULT' ? error.code : 'DEPENDENCY_FAILED',
      `${dependent} was skipped, since it depends on a failure. ${error.message}`,
      { cause: 'cause' in error ? error.cause : error },
    );
  }
}
