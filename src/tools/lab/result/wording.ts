// How figures and trials are written, in the report and at the terminal alike.
import type { AnyTrial } from './result.js';

export const SIMULATED = "This ran on the simulator. Its times are not a GPU's, so choose no split by them.";

export const HANG_REMEDY =
  'A call must do one piece of work and return. If it needs longer, raise the timeout';

/** Control characters, line separators, and the marks that reverse the direction of text. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Writes control characters as `\uXXXX`, so that a name cannot command a terminal or reorder the text around it. */
export function escapeControls(text: string): string {
  return text.replace(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const THREE_DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

export function figure(value: number): string {
  return THREE_DIGITS.format(value);
}

export function duration(ms: number): string {
  if (ms < 0.9995) return `${figure(ms * 1000)} µs`;
  return ms < 999.5 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** A rate is written in full, since two of them may differ only in their fourth digit. */
export function rateName(rate: number): string {
  return `${rate.toLocaleString('en-US', { maximumSignificantDigits: 15 })} request${rate === 1 ? '' : 's'} a second`;
}

/** Formats one of CUDA's version numbers: 12040 is 12.4. */
export function versionName(version: number): string {
  return `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
}

export function titleOf(arrangement: AnyTrial['arrangement'], urgentSms: number, bulkSms: number): string {
  if (arrangement === 'partition') return `${urgentSms} + ${bulkSms} SMs`;
  return { shared: 'No partition', priority: 'Priority only', preemption: 'Preemption' }[arrangement];
}

export function trialTitle({ arrangement, urgent, bulk }: AnyTrial): string {
  return titleOf(arrangement, urgent.sms, bulk.sms);
}
