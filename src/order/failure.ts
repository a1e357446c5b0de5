import { ExecPlaceError } from '../../native/errors.js';

/** One thing that went wrong. The task itself and all that depend on it share it. */
export class Failure {
  readonly error: ExecPlaceError;
  /** The serial of the failed job: only a later `wait()` answers for it. */
  readonly serial: number;
  /** Whether it has reached the program. */
  isReported = false;

  constructor(error: ExecPlaceError, serial: number) {
    this.error = error;
    this.serial = serial;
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
