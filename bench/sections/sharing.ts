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
  setUpSeconds: 70,
  obstacle: obstacleToModels,
  workloads: () => ({ urgent: BERT, bulk: BATCH }),
};

export const KERNELS: Pair = {
  title: 'Kernels beside parallelFor',
  unit: 'batches/s',
  peer: OURS,
  peerLabel: 'execplace',
  setUpSeconds: 10,
  obstacle: () => undefined,
  workloads: ({ relays, loops }) => ({ urgent: relays, bulk: loops }),
};

export const arrivalsOf = (perSecond: number, count: number): ArrivalPlan => ({ perSecond, count, seed: 1 });

export const BRIEF_NOTICE = 'A brief run: this is not the full method, and its figures are not to be quoted.';

/** Puts the notice before the tables of a brief run. */
export const withNotice = ({ isBrief }: SharingSizes, tables: string): string =>
  isBrief ? `**${BRIEF_NOTICE}**\n\n${tables}` : tables;
