// Whether preemption gives requests their latency and a bulk job the rest, against a priority and fixed splits.
import { percentile } from '../../examples/percentile.js';
import { dueTimes } from '../../src/tools/lab/arrivals.js';
import type { Contender } from '../harness/contenders.js';
import type { Batch, Case, Layout, Load } from '../harness/protocol.js';
import type { SharingSizes } from '../harness/sizes.js';
import type { Figures } from '../report/figures.js';
import { digits, MISSING, table } from '../report/markdown.js';
import { percentileCell } from '../report/percentiles.js';
import { atLeast, atMost, type Target } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';
import { arrivalsOf, OURS, type Pair, rivalAmong, withNotice } from './sharing.js';

type Rate = SharingSizes['loads'][number];

/** Requests at one rate. Without a layout they are alone. */
export interface Row {
  readonly contender: Contender;
  readonly name: string;
  readonly label: string;
  readonly perSecond: number;
  readonly layout: Layout | undefined;
}

/** A row's figures are NaN if it failed or did not run. */
export interface Result extends Row {
  readonly seconds: number[];
  readonly p99Ms: number;
  readonly bulkRate: number;
  readonly idleShare: number;
}

const JOBS_ALONE = [
  { name: 'job/ordinary', label: 'an ordinary job alone', isPreemptible: false },
  { name: 'job/preemptible', label: 'a preemptible job alone', isPreemptible: true },
] as const;

function rowsAt({ peer, peerLabel }: Pair, { perSecond, splits }: Rate): Row[] {
  const row = (contender: Contender, name: string, label: string, layout?: Layout): Row => ({
    contender,
    name: `${name}/${perSecond}`,
    label,
    perSecond,
    layout,
  });
  return [
    row(OURS, 'alone', 'execplace, requests alone'),
    row(OURS, 'preemption', 'execplace, preemption', { kind: 'preemption' }),
    row(peer, 'priority', `${peerLabel}, a priority`, { kind: 'priority' }),
    ...splits.map((urgentSms) =>
      row(peer, `split-${urgentSms}`, `${peerLabel}, a split at ${urgentSms} SMs`, {
        kind: 'split',
        urgentSms,
      }),
    ),
  ];
}

/** The requests alone, preemption, the priority, and then the splits. */
export function resultsAt(figures: Figures, pair: Pair, rate: Rate): [Result, Result, Result, ...Result[]] {
  return rowsAt(pair, rate).map((row) => {
    const {
      seconds = [],
      bulkRate = Number.NaN,
      idleShare = Number.NaN,
    } = figures.find(row.contender, row.name) ?? {};
    return {
      ...row,
      seconds,
      p99Ms: 1e3 * percentile(seconds, 99),
      bulkRate,
      idleShare,
    };
  }) as [Result, Result, Result, ...Result[]];
}

export function rateAlone(figures: Figures, kind: 'ordinary' | 'preemptible'): number {
  return figures.find(OURS, `job/${kind}`)?.bulkRate ?? Number.NaN;
}

/** One process runs all of a contender's rows, so that it builds the models once. */
function batchOf(contender: Contender, pair: Pair, sizes: SharingSizes): Batch {
  const { urgent, bulk } = pair.workloads(sizes);
  const { requests, leadMs, aloneMs } = sizes;
  const rows = sizes.loads.flatMap((rate) => rowsAt(pair, rate)).filter((row) => row.contender === contender);
  const loads = rows.map(({ name, perSecond, layout }, index): Case => {
    const arrivals = arrivalsOf(perSecond, requests);
    const alone: Load = {
      kind: 'load',
      layout: { kind: 'priority' },
      urgent,
      arrivals,
      dueMs: [...dueTimes(arrivals)],
      leadMs,
    };
    const warmUp = index === 0 && contender === OURS ? sizes.firstWarmUpRequests : sizes.warmUpRequests;
    return caseOf(name, layout ? { ...alone, layout, bulk } : alone, warmUp, requests);
  });
  const jobs = (contender === OURS ? JOBS_ALONE : []).map(({ name, isPreemptible }) =>
    caseOf(name, { kind: 'bulk', bulk, isPreemptible, leadMs, roundMs: aloneMs }, 0, 1),
  );
  const seconds = rows.reduce((sum, row) => sum + requests / row.perSecond, (jobs.length * aloneMs) / 1e3);
  return {
    ...together([contender], [...loads, ...jobs]),
    startUpSeconds: Math.ceil(seconds) + pair.setUpSeconds,
  };
}

function againstSplits(title: string, ours: Result, splits: readonly Result[]): Target {
  const measured = splits.filter(({ p99Ms }) => !Number.isNaN(p99Ms));
  const ran = measured.length < splits.length ? `; only ${measured.length} of ${splits.length} ran` : '';
  const { name, bulkRate } = rivalAmong(measured, ours.p99Ms);
  return atLeast(
    1,
    `${title}: bulk throughput, against the splits (${name}${ran})`,
    ours.bulkRate / bulkRate,
  );
}

export function preemptionOf(pair: Pair): Section {
  return {
    obstacle: pair.obstacle,

    plan: ({ sharing }) =>
      [...new Set<Contender>([OURS, pair.peer])].map((each) => batchOf(each, pair, sharing)),

    render(figures, { sharing }) {
      const cellOf = (contender: Contender, name: string, text: string) =>
        figures.hasFailed(contender, name) ? '**failed**' : text;
      const jobs = JOBS_ALONE.map(({ name, label, isPreemptible }) => {
        const rate = rateAlone(figures, isPreemptible ? 'preemptible' : 'ordinary');
        return [`execplace, ${label}`, MISSING, MISSING, cellOf(OURS, name, digits(rate)), MISSING];
      });
      const loads = sharing.loads
        .flatMap((rate) => resultsAt(figures, pair, rate))
        .map(({ contender, name, label, perSecond, seconds, bulkRate, idleShare }) => [
          label,
          `${perSecond}`,
          cellOf(contender, name, percentileCell(seconds, [50, 99])),
          digits(bulkRate),
          digits(100 * idleShare),
        ]);
      const header = [pair.title, 'requests/s', 'p50 / p99, ms', pair.unit, 'time with no request, %'];
      return withNotice(sharing, table(header, [...loads, ...jobs]));
    },

    targets(figures, { sharing }) {
      const preemptibleAlone = rateAlone(figures, 'preemptible');
      return [
        ...sharing.loads.flatMap((rate) => {
          const title = `${pair.title}, ${rate.perSecond} a second`;
          const [alone, ours, , ...splits] = resultsAt(figures, pair, rate);
          return [
            atMost(1.35, `${title}: p99 with preemption, against alone`, ours.p99Ms / alone.p99Ms),
            atLeast(
              0.92,
              `${title}: bulk throughput, against what the requests leave`,
              ours.bulkRate / (preemptibleAlone * ours.idleShare),
            ),
            againstSplits(title, ours, splits),
          ];
        }),
        atLeast(
          0.97,
          `${pair.title}: a preemptible job alone, against an ordinary one`,
          preemptibleAlone / rateAlone(figures, 'ordinary'),
        ),
      ];
    },
  };
}
