// A result keeps its first rate's trials at its top level, where readers of one rate expect them, and the others in
// `otherRates`. This converts between that and a result for each rate, which is what verdicts, tables and plots take.
import type { AnyTrial, RateResult, SweepResult } from './result.js';

/** The rates that the settings call for, in the order of their trials. */
export function ratesOf({ settings }: SweepResult): number[] {
  return [settings.rate, ...(settings.otherRates ?? [])];
}

/** The trials of the first rate, in the order in which they ran. */
export function trialsOf({ trials, preemption }: SweepResult): AnyTrial[] {
  return preemption ? [...trials, preemption] : [...trials];
}

/** How many trials a complete sweep has. Each rate has one for each size, and two or three on the whole device. */
export function plannedCountOf(result: SweepResult): number {
  const { sms, preemption } = result.settings;
  return ratesOf(result).length * (sms.length + (preemption ? 3 : 2));
}

export function finishedCountOf(result: SweepResult): number {
  return splitByRate(result).flatMap(trialsOf).length;
}

/** For each rate that has begun, the result that a sweep of that rate alone would have given. */
export function splitByRate(result: SweepResult): SweepResult[] {
  if (!result.settings.otherRates && !result.otherRates) return [result];
  const { otherRates = [], preemption, recommendsPreemption, ...common } = result;
  const { otherRates: _, ...settings } = result.settings;
  return [rateResultOf(result), ...otherRates].map(({ rate, ...found }) => {
    const single = { ...common, settings: { ...settings, rate }, ...found };
    return { ...single, complete: result.complete || trialsOf(single).length === plannedCountOf(single) };
  });
}

/** The result, with these findings in place of its own. It is the inverse of `splitByRate`. */
export function joinRates(result: SweepResult, singles: readonly SweepResult[]): SweepResult {
  const { preemption, recommendsPreemption, otherRates: _, ...common } = result;
  const [first, ...otherRates] = singles.map(rateResultOf);
  const { rate, ...found } = first as RateResult;
  return { ...common, ...found, ...(otherRates.length > 0 && { otherRates }) };
}

/** The result, with one more trial at that rate. */
export function withTrial(result: SweepResult, rate: number, trial: AnyTrial): SweepResult {
  const singles = splitByRate(result);
  const latest = singles.at(-1) as SweepResult;
  const { preemption, ...common } = latest;
  const single =
    latest.settings.rate === rate
      ? (singles.pop() as SweepResult)
      : { ...common, settings: { ...latest.settings, rate }, trials: [] };
  const added =
    trial.arrangement === 'preemption' ? { preemption: trial } : { trials: [...single.trials, trial] };
  return joinRates(result, [...singles, { ...single, ...added }]);
}

function rateResultOf(result: SweepResult): RateResult {
  const { settings, recommendedSms, trials, preemption, recommendsPreemption = false } = result;
  return {
    rate: settings.rate,
    recommendedSms,
    trials,
    ...(preemption && { preemption, recommendsPreemption }),
  };
}
