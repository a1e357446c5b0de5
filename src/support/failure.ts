import { ExecPlaceError } from '../../native/errors.js';

/** Who answers for a job's failure: its scope, or else `SCHEDULER`. */
export type Account = object;
export const SCHEDULER: Account = {};

/** One thing that went wrong. The task itself and all that depend on it share it. */
export class Failure {
  readonly error: ExecPlaceError;
  /** The serial of the failed job, or 0 for a lane's or the allocator's failure. */
  readonly serial: number;
  readonly account: Account;
  /** Those that have it in the log, and those that need not be told of it any more. */
  readonly notedBy = new WeakSet<Account>();
  readonly knownTo = new WeakSet<Account>();

  constructor(error: ExecPlaceError, serial: number, account: Account) {
    this.error = error;
    this.serial = serial;
    this.account = account;
    if (error.code === 'ABORTED') this.knownTo.add(account);
  }

  /** It has rejected a `done` or a `get` of this account's. What one scope hears is still news to another. */
  reached(account: Account): void {
    this.knownTo.add(account);
    if (account === SCHEDULER || this.account === SCHEDULER) this.knownTo.add(this.account);
  }

  errorFor(dependent: string): ExecPlaceError {
    const { error } = this;
    return new ExecPlaceError(
      error.code === 'DEVICE_FAULT' ? error.code : 'DEPENDENCY_FAILED',
      `${dependent} was skipped, since it depends on a failure. ${error.message}`,
      { cause: 'cause' in error ? error.cause : error },
    );
  }
}
