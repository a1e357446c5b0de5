// What passes between the command and the process that runs the workload.
import type { ErrorCode } from '../../../../native/errors.js';
import type { SweepResult } from '../../lab/result/result.js';
import { DEFAULTS, type SweepOptions, type SweepProgress } from '../../lab/sweep/options.js';

export interface Order {
  /** Of the workload module. */
  readonly path: string;
  readonly options: Omit<SweepOptions, 'signal' | 'onProgress'> & { readonly timeoutMs: number };
}

/** Any of them shows that the runner's event loop still turns. */
export type News =
  | { readonly type: 'pulse' }
  | { readonly type: 'progress'; readonly progress: SweepProgress }
  | { readonly type: 'done'; readonly result: SweepResult }
  | { readonly type: 'failed'; readonly code: ErrorCode; readonly message: string };

export const PULSE_MS = 250;

/** Opening the driver and compiling take seconds, however short the workload's calls are. */
export function loadingTimeoutMs({ options }: Order): number {
  return Math.max(options.timeoutMs, DEFAULTS.timeoutMs);
}
