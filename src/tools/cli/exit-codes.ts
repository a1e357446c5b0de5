import { constants } from 'node:os';
import type { ExecPlaceError } from '../../../native/errors.js';
import { splitByRate } from '../lab/result/rates.js';
import type { SweepResult } from '../lab/result/result.js';

export const EXIT = {
  done: 0,
  failed: 1,
  misused: 2,
  /** The command worked, but no partition meets the target, or `info` found something missing. */
  unmet: 3,
} as const;

export function exitCodeOfError({ code }: ExecPlaceError): number {
  return code === 'INVALID_ARGUMENT' ? EXIT.misused : EXIT.failed;
}

/** Preemption does not count, since a script may take `done` to mean that `recommendedSms` is a number. */
export function exitCodeOfResult(result: SweepResult): number {
  const isUnmet = splitByRate(result).some(({ recommendedSms }) => recommendedSms === null);
  return result.settings.p99Ms !== null && isUnmet ? EXIT.unmet : EXIT.done;
}

/** The exit code that a shell gives a process which this signal has ended. */
export function exitCodeOfSignal(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}
