import type { Figures } from './figures.js';
import { digits, table } from './markdown.js';

export interface Target {
  readonly name: string;
  readonly value: number;
  readonly unit: '×' | ' µs' | ' bytes' | ' KiB' | ' SMs';
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

export interface Verdict extends Target {
  readonly met: boolean;
}

export function atLeast(limit: number, name: string, value: number): Target {
  return { name, value, unit: '×', bound: 'at least', limit };
}

export function atMost(limit: number, name: string, value: number, unit: Target['unit'] = '×'): Target {
  return { name, value, unit, bound: 'at most', limit };
}

/** Automatic replay against the faster backend. If one backend gave no figure, the target's name says so. */
export function beatCudastf(figures: Figures, limit: number, name: string, label: string): Target {
  const times = [figures.median('cudastf-stream', name), figures.median('cudastf-graph', name)];
  const known = times.filter((time) => !Number.isNaN(time));
  const rival =
    known.length === times.length ? "CUDASTF's faster backend" : 'the one CUDASTF backend that ran';
  const fastest = known.length > 0 ? Math.min(...known) : Number.NaN;
  return atLeast(
    limit,
    `${label}: tasks per second, against ${rival}`,
    fastest / figures.median('ours-auto', name),
  );
}

/** A target that lacks one of its figures has NaN for its value, and is left out. */
export function judge(targets: readonly Target[]): Verdict[] {
  return targets
    .filter(({ value }) => !Number.isNaN(value))
    .map((target) => ({
      ...target,
      met: target.bound === 'at least' ? target.value >= target.limit : target.value <= target.limit,
    }));
}

export function verdictTable(verdicts: readonly Verdict[]): string {
  return table(
    ['Target', 'measured', 'goal', 'result'],
    verdicts.map(({ name, value, unit, bound, limit, met }) => [
      name,
      `${digits(value)}${unit}`,
      `${bound} ${limit}${unit}`,
      met ? 'met' : '**missed**',
    ]),
  );
}
