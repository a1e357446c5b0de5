// Whether a batcher gives single requests the rate of hand-made batches, and what it costs a caller who is alone.
import { percentile } from '../../examples/percentile.js';
import { type Contender, labelOf } from '../harness/contenders.js';
import type { Callers } from '../harness/protocol.js';
import { type Figure, type Figures, medianOf, summarize } from '../report/figures.js';
import { cell, MISSING, table } from '../report/markdown.js';
import { percentileCell } from '../report/percentiles.js';
import { atLeast, atMost } from '../report/targets.js';
import { obstacleToModels, pausesOf, START_UP_SECONDS } from './models.js';
import { caseOf, type Section, together } from './section.js';

const OURS = 'ours-auto';
const PEER = 'pytorch-graph';

function rateOf(figures: Figures, contender: Contender, name: string): Figure | undefined {
  const found = figures.find(contender, name);
  return found && summarize(found.seconds.map((seconds) => found.count / seconds));
}

/** Each batch is one replayed task. */
function meanBatchOf(figures: Figures): Figure | undefined {
  const found = figures.find(OURS, 'batched');
  return found && summarize(found.replayedTasks.map((batches) => found.count / batches));
}

export const batching: Section = {
  obstacle: obstacleToModels,

  plan({ batching: sizes, warmUpRounds, rounds }) {
    const { callers, maxBatch, roundBatches, unbatchedRequests, loneRequests } = sizes;
    const bert = { kind: 'callers', model: 'bert', batch: maxBatch } as const;
    const crowd = (name: string, isBatched: boolean, roundRequests: number) =>
      caseOf(name, { ...bert, callers, isBatched, roundRequests }, warmUpRounds, rounds);
    const alone = (name: string, isBatched: boolean) => {
      const warmUp = 2 * loneRequests;
      const work: Callers = {
        ...bert,
        callers: 1,
        isBatched,
        roundRequests: 1,
        pauses: pausesOf(warmUp, loneRequests),
      };
      return { ...caseOf(name, work, warmUp, loneRequests), group: 'alone' };
    };

    const batched = crowd('batched', true, roundBatches * maxBatch);
    // The lone callers come last, when V8 has optimized most of their path.
    const ours = [
      batched,
      crowd('unbatched', false, unbatchedRequests),
      alone('alone/batched', true),
      alone('alone/unbatched', false),
    ];
    return [together([OURS], ours), together([PEER], [batched])].map((batch) => ({
      ...batch,
      startUpSeconds: START_UP_SECONDS,
    }));
  },

  render(figures, { batching: { callers, maxBatch } }) {
    const unlessFailed = (contender: Contender, name: string, text: string) =>
      figures.hasFailed(contender, name) ? '**failed**' : text;
    const rate = (contender: Contender, name: string) =>
      unlessFailed(contender, name, cell(rateOf(figures, contender, name)));
    const p50 = (name: string) =>
      unlessFailed(OURS, name, percentileCell(figures.find(OURS, name)?.seconds, [50]));
    return table(
      [
        `BERT, in batches of up to ${maxBatch}`,
        'execplace, a batcher',
        'execplace, no batcher',
        labelOf(PEER),
      ],
      [
        [
          `${callers} callers: requests/s`,
          rate(OURS, 'batched'),
          rate(OURS, 'unbatched'),
          rate(PEER, 'batched'),
        ],
        ['Requests in a batch', cell(meanBatchOf(figures)), '1', `${maxBatch}`],
        ['One caller: p50, ms', p50('alone/batched'), p50('alone/unbatched'), MISSING],
      ],
    );
  },

  targets(figures, { batching: { callers } }) {
    const against = (contender: Contender, name: string) =>
      medianOf(rateOf(figures, OURS, 'batched')) / medianOf(rateOf(figures, contender, name));
    const p50 = (name: string) => percentile(figures.find(OURS, name)?.seconds ?? [], 50);
    const crowd = `BERT through a batcher, ${callers} callers: requests per second`;
    return [
      atLeast(0.9, `${crowd}, against hand-made graphs`, against(PEER, 'batched')),
      atLeast(5, `${crowd}, against no batcher`, against(OURS, 'unbatched')),
      atMost(
        1.1,
        'BERT through a batcher, one caller: p50, against no batcher',
        p50('alone/batched') / p50('alone/unbatched'),
      ),
    ];
  },
};
