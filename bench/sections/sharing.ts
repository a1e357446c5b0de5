// The two pairs of requests and bulk job that share a device in several sections.
import type { ArrivalPlan } from '../../src/tools/lab/arrivals.js';
import type { Contender } from '../harness/contenders.js';
import type { Workload } from '../harness/protocol.js';
import type { SharingSizes } from '../harness/sizes.js';
import { BATCH, BERT, obstacleToModels } from './models.js';

export interface Pair {
  readonly title: string;
  /** Of the bulk job's rate. */
  readonly unit: string;
  /** Who runs the priority and the fixed splits that preemption is held against. */
  readonly peer: Contender;
  readonly peerLabel: string;
  /** The requests a second that `colocate` meets. The high rate is meant to keep an H100 about half busy. */
  readonly changingRates: { readonly low: number; readonly high: number };
  /** Allowed in each process for all but the timed rows, beyond the harness's own allowance. */
  readonly setUpSeconds: number;
  obstacle(isSimulated: boolean): string | undefined;
  workloads(sizes: SharingSizes): { readonly urgent: Workload; readonly bulk: Workload };
}

export const OURS = 'ours-auto';

export const MODELS: Pair = {
  title: 'BERT beside ResNet-50',
  unit: 'images/s',
  peer: 'pytorch-graph',
  peerLabel: 'PyTorch graphs',
  changingRates: { low: 100, high: 400 },
  setUpSeconds: 70,
  obstacle: obstacleToModels,
  workloads: () => ({ urgent: BERT, bulk: BATCH }),
};

export const KERNELS: Pair = {
  title: 'Kernels beside parallelFor',
  unit: 'batches/s',
  peer: OURS,
  peerLabel: 'execplace',
  changingRates: { low: 200, high: 800 },
  setUpSeconds: 10,
  obstacle: () => undefined,
  workloads: ({ relays, loops }) => ({ urgent: relays, bulk: loops }),
};

export const arrivalsOf = (perSecond: number, count: number, seed = 1): ArrivalPlan => ({
  perSecond,
  count,
  seed,
});

export const BRIEF_NOTICE = 'A brief run: this is not the full method, and its figures are not to be quoted.';

/** Puts the notice before the tables of a brief run. */
export const withNotice = ({ isBrief }: SharingSizes, tables: string): string =>
  isBrief ? `**${BRIEF_NOTICE}**\n\n${tables}` : tables;

export interface Rival {
  readonly label: string;
  readonly p99Ms: number;
  readonly bulkRate: number;
}

/** The one with the most throughput that meets the p99, or else the nearest. Its name says which it is. */
export function rivalAmong(rivals: readonly Rival[], p99Ms: number): { name: string; bulkRate: number } {
  const [best] = rivals.filter((each) => each.p99Ms <= p99Ms).sort((a, b) => b.bulkRate - a.bulkRate);
  if (best) return { name: `the best that meets the p99: ${best.label}`, bulkRate: best.bulkRate };
  const [nearest] = rivals.toSorted((a, b) => a.p99Ms - b.p99Ms);
  return {
    name: `none meets the p99, so the nearest: ${nearest?.label}`,
    bulkRate: nearest?.bulkRate ?? Number.NaN,
  };
}
