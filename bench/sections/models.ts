// Whether real models in captured bodies are as quick as CUDA graphs that are made by hand in PyTorch.
import { percentile } from '../../examples/percentile.js';
import { xorshift } from '../graphs/shapes.js';
import { type Contender, labelOf } from '../harness/contenders.js';
import { missingPackage } from '../harness/preparation.js';
import type { Calls, Case, Requests } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { type Figures, medianOf } from '../report/figures.js';
import { cell, digits, MISSING, table } from '../report/markdown.js';
import { percentileCell } from '../report/percentiles.js';
import { atLeast, atMost } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

const OURS = 'ours-auto';
const PEER = 'pytorch-graph';
const URGENT_SMS = 32;
const PAUSE_SEED = 0x9e3779b9;

/** Importing the frameworks, building the models and cuDNN's searches, all on a cold machine. */
export const START_UP_SECONDS = 120;

export const BERT = { model: 'bert', batch: 1 } as const;
export const BATCH = { model: 'resnet', batch: 64 } as const;
const ROWS = {
  bert: { label: 'BERT, idle', work: BERT },
  image: { label: 'ResNet-50, 1 image, idle', work: { ...BATCH, batch: 1 } },
  batch: { label: `ResNet-50, ${BATCH.batch} images, idle`, work: BATCH },
  gil: { label: 'BERT, while a thread keeps the GIL busy', work: { ...BERT, isGilBusy: true } },
  split: {
    label: `BERT on ${URGENT_SMS} SMs, beside ResNet-50 on the rest`,
    work: { ...BERT, bulk: { ...BATCH, urgentSms: URGENT_SMS } },
  },
} satisfies Record<string, { label: string; work: Omit<Requests, 'kind' | 'pauses'> }>;
type Row = keyof typeof ROWS;

/** In milliseconds: none before the requests of the warm-up, and 1 to 9 before each timed one. */
export function pausesOf(warmUp: number, timed: number): number[] {
  const next = xorshift(PAUSE_SEED);
  return [...Array(warmUp).fill(0), ...Array.from({ length: timed }, () => 1 + (next() % 9))];
}

function requestCases(contender: Contender, { models: { requests, fewRequests } }: Sizes): Case[] {
  return Object.entries(ROWS).map(([name, { work }]) => {
    // No target rests on the p99 of these, and each request takes long.
    const isBrief = work.model === 'resnet' || (name === 'gil' && contender === PEER);
    const timed = isBrief ? fewRequests : requests;
    // In the first row, V8 takes a few thousand requests to optimize their path.
    const warmUp = name === 'bert' ? 4 * timed : Math.ceil(timed / 2);
    return caseOf(name, { kind: 'requests', ...work, pauses: pausesOf(warmUp, timed) }, warmUp, timed);
  });
}

function milliseconds(figures: Figures, contender: Contender, name: Row, percent: number): number {
  return 1e3 * percentile(figures.find(contender, name)?.seconds ?? [], percent);
}

const bulkRate = (figures: Figures, contender: Contender) =>
  figures.find(contender, 'split')?.bulkRate ?? Number.NaN;

export function obstacleToModels(isSimulated: boolean): string | undefined {
  return isSimulated
    ? 'the simulator cannot run PyTorch or CuPy'
    : missingPackage('torch', 'torchvision', 'transformers', 'cupy', 'cuda.bindings');
}

export const models: Section = {
  obstacle: obstacleToModels,

  plan(sizes) {
    const { unitTasks: roundTasks, learningRounds, rounds, passes } = sizes;
    const calls: Calls = {
      kind: 'calls',
      framework: 'torch',
      buffers: 1,
      roundTasks,
      isAwaited: false,
      capture: true,
    };
    const ours = [
      caseOf('tiny', calls, learningRounds, rounds * passes),
      ...requestCases(OURS, sizes),
      caseOf('survey', { kind: 'survey', urgentSms: URGENT_SMS }, 0, rounds),
    ];
    return [together([OURS], ours), together([PEER], requestCases(PEER, sizes))].map((batch) => ({
      ...batch,
      startUpSeconds: START_UP_SECONDS,
    }));
  },

  render(figures) {
    const latencies = (contender: Contender, name: Row) =>
      figures.hasFailed(contender, name)
        ? '**failed**'
        : percentileCell(figures.find(contender, name)?.seconds, [50, 99]);
    const sms = figures.find(OURS, 'survey')?.sms?.map(({ length }) => length);
    return table(
      ['Real models', 'execplace, captured', labelOf(PEER)],
      [
        ...(Object.keys(ROWS) as Row[]).map((name) => [
          `${ROWS[name].label}: p50 / p99, ms`,
          latencies(OURS, name),
          latencies(PEER, name),
        ]),
        ['That ResNet-50 job: images/s', digits(bulkRate(figures, OURS)), digits(bulkRate(figures, PEER))],
        ['A tiny body: µs per task', cell(figures.taskMicroseconds(OURS, 'tiny')), MISSING],
        ['Of that, on the JavaScript thread', cell(figures.javaScriptMicroseconds(OURS, 'tiny')), MISSING],
        ["SMs that a body's kernel ran on, in each partition", sms?.join(' + ') ?? MISSING, MISSING],
      ],
    );
  },

  targets(figures) {
    const againstPeer = (name: Row, percent: number) =>
      atMost(
        1.15,
        `${ROWS[name].label}: p${percent}, against hand-made graphs`,
        milliseconds(figures, OURS, name, percent) / milliseconds(figures, PEER, name, percent),
      );
    const p99 = (name: Row) => milliseconds(figures, OURS, name, 99);
    const [small, large] = figures.find(OURS, 'survey')?.sms ?? [];
    const shared = small?.filter((sm) => large?.includes(sm));
    return [
      ...(['bert', 'image', 'batch'] as const).map((name) => againstPeer(name, 50)),
      againstPeer('split', 99),
      atLeast(
        0.95,
        'ResNet-50 beside BERT: images per second, against hand-made graphs',
        bulkRate(figures, OURS) / bulkRate(figures, PEER),
      ),
      atMost(1.2, `${ROWS.gil.label}: p99, against idle`, p99('gil') / p99('bert')),
      atMost(
        5,
        'a captured body: JavaScript-thread time per task',
        medianOf(figures.javaScriptMicroseconds(OURS, 'tiny')),
        ' µs',
      ),
      atMost(
        URGENT_SMS,
        `a captured body on ${URGENT_SMS} SMs: SMs used`,
        small?.length ?? Number.NaN,
        ' SMs',
      ),
      atMost(0, 'a captured body on each partition: SMs used by both', shared?.length ?? Number.NaN, ' SMs'),
    ];
  },
};
