import { percentile } from '../../examples/percentile.js';
import { digits, grouped, MISSING, percent, table } from '../report/markdown.js';
import { PERCENTILE_LEGEND, percentileCell } from '../report/percentiles.js';
import { atLeast, atMost, judge, type Target, verdictTable } from '../report/targets.js';
import { idleOf, type Outcome, type Trial } from './trials.js';

export interface PeerOutcomes {
  readonly green: Outcome | undefined;
  readonly priority: Outcome | undefined;
}

export interface Row extends PeerOutcomes {
  readonly trial: Trial;
  readonly ours: Outcome & { readonly replayedShare: number };
  /** The neighbour's tasks per second with no urgent side. */
  readonly alone: number | undefined;
  /** The same as `alone` for the green contexts, where a target needs it. */
  readonly greenAlone: number | undefined;
  readonly onFewStreams: PeerOutcomes | undefined;
}

const microseconds = (seconds: readonly number[] | undefined, rank: number) =>
  percentile(seconds ?? [], rank) * 1e6;
const p99Of = (outcome: Outcome | undefined) => microseconds(outcome?.seconds, 99);
const whole = (value: number | undefined) => (value ? grouped(Math.round(value)) : MISSING);
const latencyOf = (seconds: readonly number[] | undefined) =>
  percentileCell(seconds, [50, 99], (value) => whole(value * 1e6));

function throughputTargetsOf({
  trial: { label, leastPeerShares },
  ours,
  alone,
  green,
  greenAlone,
}: Row): Target[] {
  const ratio = (rate = Number.NaN, other = Number.NaN) => rate / other;
  if (!leastPeerShares)
    return [atLeast(0.9, `${label}: its throughput, against alone`, ratio(ours.tasksPerSecond, alone))];
  const title = (when: string) => `${label}: its throughput ${when}, against a captured graph`;
  return [
    atLeast(leastPeerShares.alone, title('alone'), ratio(alone, greenAlone)),
    atLeast(
      leastPeerShares.beside,
      title('beside the requests'),
      ratio(ours.tasksPerSecond, green?.tasksPerSecond),
    ),
  ];
}

function targetsOf(rows: readonly Row[], roundTrips: readonly number[] | undefined): Target[] {
  return rows.flatMap((row) => {
    const { trial, ours, green, priority } = row;
    const { name, label, mostSlowdown } = trial;
    if (name === 'idle') {
      const least = p99Of(green) + microseconds(roundTrips, 99);
      return atMost(1.5, 'idle: p99, against the raw driver plus a round trip', p99Of(ours) / least);
    }
    if (mostSlowdown === undefined) return [];
    const idle = rows.find((other) => other.trial === idleOf(trial));
    const gain = p99Of(priority) / p99Of(ours);
    return [
      atMost(mostSlowdown, `${label}: p99, against idle`, p99Of(ours) / p99Of(idle?.ours)),
      ...(name.startsWith('a')
        ? [atLeast(8, `${label}: a high-priority stream's p99, against ours`, gain)]
        : []),
      ...throughputTargetsOf(row),
    ];
  });
}

/** Where the peers ran twice, each run has a line, with execplace's one run beside it. */
function linesOf(row: Row): (Row & { readonly label: string })[] {
  const { label, neighbour, fewStreams } = row.trial;
  if (!row.onFewStreams) return [{ ...row, label }];
  return [
    { ...row, label: `${label}, the peers on ${neighbour?.streams} streams` },
    { ...row, ...row.onFewStreams, label: `${label}, the peers on ${fewStreams} streams` },
  ];
}

export function render(rows: readonly Row[], roundTrips: readonly number[] | undefined): string {
  const peers = ['raw green contexts', 'a high-priority stream'];
  const lines = rows.flatMap(linesOf);
  const latencies = table(
    ['p50 / p99, µs', 'execplace', ...peers],
    lines.map(({ label, ours, green, priority }) => [
      label,
      ...[ours, green, priority].map((outcome) => latencyOf(outcome?.seconds)),
    ]),
  );
  const rates = table(
    ["The neighbour's tasks per second", 'execplace', 'replayed', 'execplace, alone', ...peers, 'raw, alone'],
    lines
      .filter(({ trial }) => trial.neighbour)
      .map(({ label, ours, alone, green, priority, greenAlone }) => {
        const [together, ...others] = [
          ours.tasksPerSecond,
          alone,
          green?.tasksPerSecond,
          priority?.tasksPerSecond,
          greenAlone,
        ].map((rate = Number.NaN) => (rate >= 1000 ? whole(rate) : digits(rate)));
        return [label, together as string, percent(ours.replayedShare), ...others];
      }),
  );
  const trip = `An empty round trip to a native thread at the same times, p50 / p99: ${latencyOf(roundTrips)} µs.`;
  return [PERCENTILE_LEGEND, latencies, trip, rates, verdictTable(judge(targetsOf(rows, roundTrips)))].join(
    '\n\n',
  );
}
