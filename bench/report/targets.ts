import { GRAPH_NAMES } from '../graphs/shapes.js';
import type { Transfer } from '../harness/protocol.js';
import type { Figures } from './figures.js';

interface Target {
  readonly name: string;
  readonly value: number;
  readonly unit: '×' | ' µs';
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

export interface Verdict extends Target {
  readonly met: boolean;
}

/** Compares medians. A target that lacks one of its figures comes out as NaN, and is left out. */
export function judge(figures: Figures): Verdict[] {
  return targetsOf(figures)
    .filter(({ value }) => !Number.isNaN(value))
    .map((target) => ({
      ...target,
      met: target.bound === 'at least' ? target.value >= target.limit : target.value <= target.limit,
    }));
}

function targetsOf(figures: Figures): Target[] {
  const median = (figure?: { median: number }) => figure?.median ?? Number.NaN;

  const againstCudastf = (graph: string): Target => ({
    name: `${graph}: tasks per second, against CUDASTF`,
    value:
      median(figures.taskMicroseconds('cudastf', graph)) / median(figures.taskMicroseconds('ours', graph)),
    unit: '×',
    bound: 'at least',
    limit: 1.5,
  });
  const againstLoop: Target = {
    name: 'chain: time, against the driver loop',
    value:
      median(figures.taskMicroseconds('ours', 'chain')) / median(figures.taskMicroseconds('driver', 'chain')),
    unit: '×',
    bound: 'at most',
    limit: 1.15,
  };
  const javaScript = (graph: string, limit: number): Target => ({
    name: `${graph}: JavaScript-thread time per task`,
    value: median(figures.javaScriptMicroseconds(graph)),
    unit: ' µs',
    bound: 'at most',
    limit,
  });
  const latency: Target = {
    name: 'awaited launch: time, against the driver plus a round trip',
    value:
      median(figures.latencyMicroseconds('ours')) /
      (median(figures.latencyMicroseconds('driver')) + median(figures.latencyMicroseconds('round-trip'))),
    unit: '×',
    bound: 'at most',
    limit: 1.5,
  };
  const copy = (transfer: Transfer, limit: number): Target => ({
    name: `${transfer}: rate, against the driver`,
    value:
      median(figures.gigabytesPerSecond('ours', transfer)) /
      median(figures.gigabytesPerSecond('driver', transfer)),
    unit: '×',
    bound: 'at least',
    limit,
  });

  return [
    ...GRAPH_NAMES.map(againstCudastf),
    againstLoop,
    javaScript('chain', 0.5),
    javaScript('stencil', 1),
    latency,
    copy('pinned-upload', 0.9),
    copy('pinned-download', 0.9),
    copy('pageable-upload', 1),
    copy('pageable-download', 1),
  ];
}
