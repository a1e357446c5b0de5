// Puts the recommendation for one rate into words, with its caveats.
import { finishedCountOf, plannedCountOf, trialsOf } from './rates.js';
import {
  bulkShareOf,
  featuredPartition,
  hasP99,
  isPartition,
  meetingPartitions,
  meets,
  recommendedTrial,
} from './recommendation.js';
import type { AnyTrial, PreemptionTrial, SweepResult } from './result.js';
import { duration, percent, trialTitle } from './wording.js';

export interface Verdict {
  readonly headline: string;
  readonly detail: string;
  /** What might change the reader's choice. */
  readonly caveats: readonly string[];
}

/** Preemptible work goes out in slices of about 100 µs. A task of up to twice that adds little to a request's wait. */
const LONG_TASK_MS = 0.2;

/** `result` has one rate. */
export function verdictOn(result: SweepResult): Verdict {
  return { headline: headlineOf(result), detail: detailOf(result), caveats: [...caveatsOf(result)] };
}

export function adviceFor({ arrangement, urgent }: AnyTrial): string {
  return arrangement === 'preemption'
    ? 'Make the bulk work preemptible'
    : `Give the urgent work ${urgent.sms} SMs`;
}

export function earlyEndOf(result: SweepResult): string {
  return `The sweep ended after ${finishedCountOf(result)} of ${plannedCountOf(result)} trials.`;
}

function headlineOf(result: SweepResult): string {
  const { p99Ms } = result.settings;
  const recommended = recommendedTrial(result);
  if (recommended) return adviceFor(recommended);
  if (p99Ms === null) return 'Set a p99 target to get a recommendation';
  const nor = result.preemption ? ', and nor does preemption' : '';
  return `No partition size ${result.complete ? '' : 'so far '}meets a p99 of ${duration(p99Ms)}${nor}`;
}

function detailOf(result: SweepResult): string {
  const { preemption } = result;
  if (!preemption) return partitionDetailOf(result);
  const details = [partitionDetailOf(result), preemptionDetailOf(result, preemption)];
  return (preemption === recommendedTrial(result) ? details.reverse() : details).join(' ');
}

function partitionDetailOf(result: SweepResult): string {
  const { p99Ms } = result.settings;
  const trial = featuredPartition(result);
  if (!trial) return 'No partition has given a steady p99.';
  const share = bulkShareOf(result, trial);
  const p99 = duration(trial.urgent.p99Ms);
  let finding = `The lowest p99 of a partition was ${p99}, on ${trial.urgent.sms} SMs.`;
  if (trial === recommendedTrial(result)) {
    finding = `It is the smallest partition tried that meets a p99 of ${duration(p99Ms as number)}, with ${p99}.`;
  } else if (meets(trial, p99Ms)) {
    finding = `The smallest partition that meets the target has ${trial.urgent.sms} SMs, and a p99 of ${p99}.`;
  }
  if (share === undefined) return finding;
  return `${finding} On the other ${trial.bulk.sms} SMs, the bulk work keeps ${percent(share)} of its unsplit throughput.`;
}

function preemptionDetailOf(result: SweepResult, trial: PreemptionTrial): string {
  if (!hasP99(trial)) return 'Preemption has not given a steady p99.';
  const { p99Ms } = result.settings;
  const share = bulkShareOf(result, trial);
  const p99 = duration(trial.urgent.p99Ms);
  const finding = meets(trial, p99Ms)
    ? `Preemption meets a p99 of ${duration(p99Ms as number)}, with ${p99}`
    : `With preemption the p99 was ${p99}`;
  return share === undefined ? `${finding}.` : `${finding}, at ${percent(share)} of the bulk throughput.`;
}

function* caveatsOf(result: SweepResult): Generator<string> {
  const { p99Ms } = result.settings;
  const trials = trialsOf(result);
  const recommended = recommendedTrial(result);
  const [smallest] = meetingPartitions(result);
  const featured = featuredPartition(result);
  const titles = (some: readonly AnyTrial[]) => some.map(trialTitle).join('; ');

  if (!result.complete) yield earlyEndOf(result);

  const unsplit = result.trials.filter((trial) => !isPartition(trial) && meets(trial, p99Ms));
  if (unsplit.length > 0) yield `The target is met on the whole device as well: ${titles(unsplit)}.`;

  if (recommended && isCloseCall(recommended.urgent.latenciesMs, p99Ms as number)) {
    yield 'It is a close call: another run might miss the target. More requests would tell.';
  }

  if (smallest) {
    const larger = trials.filter((trial) => isPartition(trial) && trial.urgent.sms > smallest.urgent.sms);
    const missing = larger.filter((trial) => !meets(trial, p99Ms));
    if (missing.length > 0) {
      yield `Larger partitions missed the target, so more than SMs is at play: ${titles(missing)}.`;
    }
  }

  const uncuttable = result.preemption?.longestUncuttable;
  if (uncuttable && uncuttable.ms > LONG_TASK_MS) {
    const { name, ms } = uncuttable;
    yield `Preemption cannot cut the bulk task '${name}', which takes ${duration(ms)}. A request may wait for two of them (${duration(2 * ms)}) on each stream. Shorter tasks, or a parallelFor, would shorten that wait.`;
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
