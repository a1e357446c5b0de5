import type { Findings, Measurement } from '../harness/measure.js';
import type { Sizes } from '../harness/sizes.js';
import { SECTIONS, type SectionName } from '../sections/index.js';
import { Figures } from './figures.js';
import { PERCENTILE_LEGEND } from './percentiles.js';
import { judge, type Verdict, verdictTable } from './targets.js';

export interface Report {
  readonly markdown: string;
  readonly verdicts: readonly Verdict[];
}

export const headingOf = (gpu: string): string =>
  `${gpu}; Node.js ${process.versions.node}. A figure is a median (least–greatest).\n${PERCENTILE_LEGEND}`;

/** One section's table, and then its targets. */
export function makeReport(name: SectionName, sizes: Sizes, { measurements, losses }: Findings): Report {
  const figures = new Figures(measurements, losses);
  const blocks = [`**${name}**: ${describeRounds(measurements)}`, SECTIONS[name].render(figures, sizes)];
  const verdicts = judge(SECTIONS[name].targets?.(figures, sizes) ?? []);
  if (verdicts.length > 0) blocks.push(verdictTable(verdicts));
  return { markdown: blocks.join('\n\n'), verdicts };
}

function describeRounds(measurements: readonly Measurement[]): string {
  const counts = (of: (measurement: Measurement) => number) =>
    [...new Set(measurements.map(of))].join(' or ');
  const timed = counts(({ seconds }) => seconds.length);
  return `${timed} timed rounds, after ${counts(({ warmUpRounds }) => warmUpRounds)} of warm-up.`;
}
