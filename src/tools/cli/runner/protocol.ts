// What passes between the command's supervisor and the runner: the child process that runs the workload.
import type { ErrorCode } from '../../../../native/errors.js';
import type { SweepResult } from '../../lab/result/result.js';
import { DEFAULTS, type SweepOptions, type SweepProgress } from '../../lab/sweep/options.js';

export interface RunnerConfig {
  /** The path of the workload module. */
  readonly path: string;
  readonly options: Omit<SweepOptions, 'signal' | 'onProgress'> & { readonly timeoutMs: number };
}

/** From the runner to the supervisor. Every message counts as a heartbeat: it shows that the event loop still turns. */
export type RunnerMessage =
  | { readonly type: 'heartbeat' }
  | { readonly type: 'progress'; readonly progress: SweepProgress }
  | { readonly type: 'done'; readonly result: SweepResult }
  | { readonly type: 'failed'; readonly code: ErrorCode; readonly message: string };

export const HEARTBEAT_MS = 250;

/**
 * Loading a workload gets at least the default timeout, since opening the driver and compiling take seconds, however
 * short its calls are.
 */
export function loadingTimeoutMs({ options }: RunnerConfig): number {
  return Math.max(options.timeoutMs, DEFAULTS.timeoutMs);
}
