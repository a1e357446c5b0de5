// Judges a sweep's trials against its p99 target. Apart from `judged`, each function looks at the result's first rate.
import { joinRates, splitByRate } from './rates.js';
import type { AnyTrial, SweepResult, Trial } from './result.js';

/** With fewer requests, even a trial in which none is late gives less than 95% confidence that the p99 is met. */
export const LEAST_REQUESTS = 300;

export const isPartition = (trial: AnyTrial): boolean => trial.arrangement === 'partition';

export const hasP99 = ({ urgent }: AnyTrial): boolean =>
  !urgent.overloaded && urgent.latenciesMs.length >= LEAST_REQUESTS;

export function meets(trial: AnyTrial, p99Ms: number | null): boolean {
  return p99Ms !== null && hasP99(trial) && trial.urgent.p99Ms <= p99Ms;
}

/** The partitions that meet the target, from the smallest up. */
export function meetingPartitions({ trials, settings }: SweepResult): Trial[] {
  const meeting = trials.filter((trial) => isPartition(trial) && meets(trial, settings.p99Ms));
  return meeting.sort((a, b) => a.urgent.sms - b.urgent.sms);
}

/** The smallest partition that meets the target, unless preemption meets it with more bulk throughput. */
export function recommendedTrial(result: SweepResult): AnyTrial | undefined {
  const { preemption, settings } = result;
  const [partition] = meetingPartitions(result);
  if (!preemption || !meets(preemption, settings.p99Ms)) return partition;
  return partition && partition.bulk.perSecond >= preemption.bulk.perSecond ? partition : preemption;
}

/** The result, with the recommendations that follow from this target at each of its rates. */
export function judged(result: SweepResult, p99Ms = result.settings.p99Ms): SweepResult {
  const retargeted = { ...result, settings: { ...result.settings, p99Ms } };
  const singles = splitByRate(retargeted).map((single) => ({
    ...single,
    recommendedSms: meetingPartitions(single)[0]?.urgent.sms ?? null,
    recommendsPreemption: recommendedTrial(single)?.arrangement === 'preemption',
  }));
  return joinRates(retargeted, singles);
}

/** The partition that stands for them all: the smallest that meets the target, or else the one with the lowest p99. */
export function featuredPartition(result: SweepResult): Trial | undefined {
  const candidates = result.trials.filter((trial) => isPartition(trial) && hasP99(trial));
  return meetingPartitions(result)[0] ?? candidates.sort((a, b) => a.urgent.p99Ms - b.urgent.p99Ms)[0];
}

export function statusOf(result: SweepResult, trial: AnyTrial): string {
  const { p99Ms } = result.settings;
  if (trial.urgent.overloaded) return 'overloaded';
  if (!hasP99(trial)) return 'too few requests';
  if (p99Ms === null) return '';
  if (trial === recommendedTrial(result)) return 'recommended';
  return meets(trial, p99Ms) ? 'meets' : 'misses';
}

/** A trial's bulk throughput, as a fraction of the throughput with no partition. */
export function bulkShareOf({ trials }: SweepResult, trial: AnyTrial): number | undefined {
  const baseline = trials.find(({ arrangement }) => arrangement === 'shared')?.bulk.perSecond;
  return baseline ? trial.bulk.perSecond / baseline : undefined;
}
