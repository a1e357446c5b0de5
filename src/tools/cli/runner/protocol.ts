// What passes between the command's supervisor and the runner: the child process that runs the workload.
import type { ErrorCode } from '../../../../native/errors.js';
import type { SweepResult } from '../../lab/result/result.js';
import { DEFAULTS, type SweepOptions, type SweepProgress } from '../../lab/sweep/options.js';

export interface RunnerConfig {
  /** The path of the workload module. */
  readonly path: string;
  readonly options: Omit<SweepOptions, 'signal' | 'onProgress'> & { readonly timeoutMs: number };
}

/**
 * The runner's file descriptor for its messages, each a line of JSON. Node.js's own channel is left to the workload, which
 * may send anything there or disconnect it.
 */
export const MESSAGE_FD = 4;

/** From the runner to the supervisor. Every message counts as a heartbeat: it shows that the event loop still turns. */
export type RunnerMessage =
  | { readonly type: 'heartbeat' }
  | { readonly type: 'progress'; readonly progress: SweepProgress }
  | { readonly type: 'done'; readonly result: SweepResult }
  | { readonly type: 'failed'; readonly code: ErrorCode; readonly message: string };

/** Undefined for a line that the runner did not write. */
export function parseMessage(line: string): RunnerMessage | undefined {
  try {
    return JSON.parse(line).execplace;
  } catch {
    return undefined;
  }
}

export const lineOf = (message: RunnerMessage): string => `${JSON.stringify({ execplace: message })}\n`;

export const HEARTBEAT_MS = 250;

/**
 * Loading a workload gets at least the default timeout, since opening the driver and compiling take seconds, however
 * short its calls are.
 */
export function loadingTimeoutMs({ options }: RunnerConfig): number {
  return Math.max(options.timeoutMs, DEFAULTS.timeoutMs);
}
