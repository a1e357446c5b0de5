import { percentile } from '../../examples/percentile.js';
import { digits, MISSING } from './markdown.js';

const TRIALS = 3;

export const PERCENTILE_LEGEND = `A percentile is of all of a row's requests (least–greatest of ${TRIALS} trials, which are consecutive parts of them).`;

/** The trials share a process and its warm-up, so they show how a figure moves within a run, and not between runs. */
function trialsOf(seconds: readonly number[]): number[][] {
  const count = Math.min(TRIALS, seconds.length);
  const startOf = (trial: number) => Math.floor((trial * seconds.length) / count);
  return Array.from({ length: count }, (_, trial) => seconds.slice(startOf(trial), startOf(trial + 1)));
}

/** Takes the requests' seconds in the order of their arrival. The format's default is milliseconds. */
export function percentileCell(
  seconds: readonly number[] | undefined,
  ranks: readonly number[],
  format = (value: number) => digits(1e3 * value),
): string {
  if (!seconds?.length) return MISSING;
  const trials = trialsOf(seconds);
  const withRange = (rank: number) => {
    const own = trials.map((trial) => percentile(trial, rank));
    return `${format(percentile(seconds, rank))} (${format(Math.min(...own))}–${format(Math.max(...own))})`;
  };
  return ranks.map(withRange).join(' / ');
}
