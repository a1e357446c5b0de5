// Judges a sweep's trials against its p99 target: the recommendation, and its caveats.
import type { SweepResult, Trial } from './result.js';
import { duration, percent, trialTitle } from './wording.js';

export interface Verdict {
  readonly headline: string;
  readonly detail: string;
  /** What might change the reader's choice. */
  readonly caveats: readonly string[];
}

/** With fewer requests, even a trial in which none is late gives less than 95% confidence that the p99 is met. */
export const LEAST_REQUESTS = 300;

const isPartition = (trial: Trial) => trial.arrangement === 'partition';
const hasP99 = ({ urgent }: Trial) => !urgent.overloaded && urgent.latenciesMs.length >= LEAST_REQUESTS;

function meets(trial: Trial, p99Ms: number | null): boolean {
  return p99Ms !== null && hasP99(trial) && trial.urgent.p99Ms <= p99Ms;
}

/** How many trials a complete sweep has: one for each size, and two on the whole device. */
export function trialCountOf({ settings }: SweepResult): number {
  return settings.sms.length + 2;
}

export function recommendedTrial({ trials, settings }: SweepResult): Trial | undefined {
  const meeting = trials.filter((trial) => isPartition(trial) && meets(trial, settings.p99Ms));
  return meeting.sort((a, b) => a.urgent.sms - b.urgent.sms)[0];
}

/** The result, with the recommendation that follows from this target. */
export function judged(result: SweepResult, p99Ms = result.settings.p99Ms): SweepResult {
  const retargeted = { ...result, settings: { ...result.settings, p99Ms } };
  return { ...retargeted, recommendedSms: recommendedTrial(retargeted)?.urgent.sms ?? null };
}

/** The trial that a report leads with: the recommended one, or else the partition with the lowest p99. */
export function featuredTrial(result: SweepResult): Trial | undefined {
  const candidates = result.trials.filter((trial) => isPartition(trial) && hasP99(trial));
  return recommendedTrial(result) ?? candidates.sort((a, b) => a.urgent.p99Ms - b.urgent.p99Ms)[0];
}

export function statusOf(result: SweepResult, trial: Trial): string {
  const { p99Ms } = result.settings;
  if (trial.urgent.overloaded) return 'overloaded';
  if (!hasP99(trial)) return 'too few requests';
  if (p99Ms === null) return '';
  if (trial === recommendedTrial(result)) return 'recommended';
  return meets(trial, p99Ms) ? 'meets' : 'misses';
}

/** A trial's bulk throughput, as a fraction of the throughput with no partition. */
export function bulkShareOf({ trials }: SweepResult, trial: Trial): number | undefined {
  const baseline = trials.find(({ arrangement }) => arrangement === 'shared')?.bulk.perSecond;
  return baseline ? trial.bulk.perSecond / baseline : undefined;
}

export function verdictOn(result: SweepResult): Verdict {
  return { headline: headlineOf(result), detail: detailOf(result), caveats: [...caveatsOf(result)] };
}

function headlineOf(result: SweepResult): string {
  const { p99Ms } = result.settings;
  const recommended = recommendedTrial(result);
  if (recommended) return `Give the urgent work ${recommended.urgent.sms} SMs`;
  if (p99Ms === null) return 'Set a p99 target to get a recommendation';
  return `No partition size ${result.complete ? '' : 'so far '}meets a p99 of ${duration(p99Ms)}`;
}

function detailOf(result: SweepResult): string {
  const { p99Ms } = result.settings;
  const trial = featuredTrial(result);
  if (!trial) return 'No partition has given a steady p99.';
  const share = bulkShareOf(result, trial);
  const p99 = duration(trial.urgent.p99Ms);
  const finding = meets(trial, p99Ms)
    ? `It is the smallest partition tried that meets a p99 of ${duration(p99Ms as number)}, with ${p99}.`
    : `The lowest p99 of a partition was ${p99}, on ${trial.urgent.sms} SMs.`;
  if (share === undefined) return finding;
  return `${finding} On the other ${trial.bulk.sms} SMs, the bulk work keeps ${percent(share)} of its unsplit throughput.`;
}

function* caveatsOf(result: SweepResult): Generator<string> {
  const { trials, settings } = result;
  const { p99Ms } = settings;
  const recommended = recommendedTrial(result);
  const featured = featuredTrial(result);
  const titles = (some: readonly Trial[]) => some.map(trialTitle).join('; ');

  if (!result.complete) yield `The sweep ended after ${trials.length} of ${trialCountOf(result)} trials.`;

  const unsplit = trials.filter((trial) => !isPartition(trial) && meets(trial, p99Ms));
  if (unsplit.length > 0) yield `The target is met on the whole device as well: ${titles(unsplit)}.`;

  if (recommended && p99Ms !== null) {
    if (isCloseCall(recommended.urgent.latenciesMs, p99Ms)) {
      yield 'It is a close call: another run might miss the target. More requests would tell.';
    }
    const larger = trials.filter((trial) => isPartition(trial) && trial.urgent.sms > recommended.urgent.sms);
    const missing = larger.filter((trial) => !meets(trial, p99Ms));
    if (missing.length > 0) {
      yield `Larger partitions missed the target, so more than SMs is at play: ${titles(missing)}.`;
    }
  }

  if (!recommended && featured && featured.urgent.eventLoopP99Ms > featured.urgent.p99Ms / 2) {
    const wait = duration(featured.urgent.eventLoopP99Ms);
    yield `Requests waited ${wait} (p99) for the event loop, which no partition shortens. Look for long synchronous JavaScript.`;
  }

  const overloaded = trials.filter(({ urgent }) => urgent.overloaded);
  if (overloaded.length > 0) {
    const where = overloaded.length === trials.length ? 'every trial. Try a lower rate' : titles(overloaded);
    yield `Requests came faster than they were served, so latency grew with time, in: ${where}.`;
  }
}

/** Whether there is less than 95% confidence that under 1% of requests are late, taking the late count as Poisson. */
function isCloseCall(latenciesMs: readonly number[], p99Ms: number): boolean {
  const allowed = latenciesMs.length / 100;
  return latenciesMs.filter((ms) => ms > p99Ms).length > allowed - 1.645 * Math.sqrt(allowed);
}
