// Sums up a sweep of several rates: the best arrangement at each, and the one that serves them all.
import { splitByRate } from './rates.js';
import { bulkShareOf, meetingPartitions, meets, recommendedTrial } from './recommendation.js';
import type { AnyTrial, SweepResult } from './result.js';
import { adviceFor, earlyEndOf, type Verdict } from './verdict.js';
import { duration, percent, rateName, trialTitle } from './wording.js';

export const OVERVIEW_COLUMNS = ['Rate', 'Recommended', 'p99', 'Share'];

/** A row for each rate, or none if there is no target. */
export function overviewRowsOf(result: SweepResult): string[][] {
  if (result.settings.p99Ms === null) return [];
  return splitByRate(result).map((single) => {
    const rate = rateName(single.settings.rate);
    const trial = recommendedTrial(single);
    if (!trial) return [rate, 'none', '', ''];
    const share = bulkShareOf(single, trial);
    return [rate, trialTitle(trial), duration(trial.urgent.p99Ms), share === undefined ? '' : percent(share)];
  });
}

export function overallVerdictOn(result: SweepResult): Verdict {
  const { p99Ms } = result.settings;
  if (!result.complete) {
    return { headline: 'Not every rate has been measured', detail: earlyEndOf(result), caveats: [] };
  }
  if (p99Ms === null) {
    const detail = 'With a target, the stored trials show which arrangement serves every rate.';
    return { headline: 'Set a p99 target to get a recommendation', detail, caveats: [] };
  }

  const trial = bestAtEveryRate(splitByRate(result));
  if (!trial) {
    const detail = 'Neither preemption nor any one partition size does.';
    return { headline: `Nothing meets a p99 of ${duration(p99Ms)} at every rate`, detail, caveats: [] };
  }
  const detail =
    trial.arrangement === 'preemption'
      ? `Preemption meets a p99 of ${duration(p99Ms)} at every rate, and wastes no SMs between requests.`
      : `It is the smallest partition tried that meets a p99 of ${duration(p99Ms)} at every rate.`;
  return { headline: `For all rates: ${lowerFirst(adviceFor(trial))}`, detail, caveats: [] };
}

/** As `recommendedTrial`, among the arrangements that meet the target at every rate, and by their total throughput. */
function bestAtEveryRate(singles: readonly SweepResult[]): AnyTrial | undefined {
  const meeting = singles.map(meetingPartitions);
  const ofSize = (sms: number) =>
    meeting.flatMap((trials) => trials.find(({ urgent }) => urgent.sms === sms) ?? []);
  const isEverywhere = (trials: readonly AnyTrial[]) => trials.length === singles.length;
  const total = (trials: readonly AnyTrial[]) => trials.reduce((sum, { bulk }) => sum + bulk.perSecond, 0);

  const partition = meeting[0]?.map(({ urgent }) => ofSize(urgent.sms)).find(isEverywhere);
  const preemptions = singles.flatMap(({ preemption, settings }) =>
    preemption && meets(preemption, settings.p99Ms) ? preemption : [],
  );
  if (!isEverywhere(preemptions)) return partition?.[0];
  return partition && total(partition) >= total(preemptions) ? partition[0] : preemptions[0];
}

const lowerFirst = (text: string) => text.charAt(0).toLowerCase() + text.slice(1);
