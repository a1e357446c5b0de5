// The trials as rows of text, for the report and the terminal to lay out.

import { bulkShareOf, statusOf } from './recommendation.js';
import type { AnyTrial, SweepResult } from './result.js';
import { duration, figure, percent, trialTitle } from './wording.js';

export const COLUMNS = ['Urgent + bulk', 'p50', 'p99', 'Worst', 'Bulk items/s', 'Share', ''];

export function cellsOf(result: SweepResult, trial: AnyTrial): string[] {
  const { p50Ms, p99Ms, maxMs } = trial.urgent;
  const share = bulkShareOf(result, trial);
  return [
    trialTitle(trial),
    ...[p50Ms, p99Ms, maxMs].map(duration),
    figure(trial.bulk.perSecond),
    share === undefined ? '' : percent(share),
    statusOf(result, trial),
  ];
}
