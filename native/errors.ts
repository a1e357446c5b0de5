/** Why an operation failed. Later releases may add codes. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'NO_DEVICE'
  | 'UNSUPPORTED'
  | 'BUSY'
  | 'COMPILE_FAILED'
  | 'UNINITIALIZED_DATA'
  | 'CLOSED'
  | 'OUT_OF_MEMORY'
  | 'QUEUE_FULL'
  | 'TASK_FAILED'
  | 'DEPENDENCY_FAILED'
  | 'ABORTED'
  | 'DEADLOCK'
  | 'TIMED_OUT'
  | 'REDIS_ERROR'
  | 'CUDA_ERROR'
  | 'DEVICE_FAULT';

/** Every error of execplace. What a task's body threw is the `cause`. */
export class ExecPlaceError extends Error {
  override readonly name = 'ExecPlaceError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** The same error, with a lead that says what was being done. */
export function explained(lead: string, error: unknown): ExecPlaceError {
  if (!(error instanceof ExecPlaceError)) {
    return new ExecPlaceError('TASK_FAILED', `${lead}: ${String(error)}`, { cause: error });
  }
  return new ExecPlaceError(error.code, `${lead}: ${error.message}`, sameCauseAs(error));
}

/** For an error that stands in for another. A cause of `undefined` is one too, since a body may throw that. */
export function sameCauseAs(error: Error): ErrorOptions {
  return 'cause' in error ? { cause: error.cause } : {};
}

export function hasCode(error: unknown, code: ErrorCode): error is ExecPlaceError {
  return error instanceof ExecPlaceError && error.code === code;
}
