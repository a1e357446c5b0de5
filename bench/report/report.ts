import type { Findings, Measurement } from '../harness/measure.js';
import type { Sizes } from '../harness/sizes.js';
import { SECTION_NAMES, SECTIONS } from '../sections/index.js';
import { Figures } from './figures.js';
import { PERCENTILE_LEGEND } from './percentiles.js';
import { judge, type Verdict, verdictTable } from './targets.js';

export interface Report {
  readonly markdown: string;
  readonly verdicts: readonly Verdict[];
}

export function makeReport(gpu: string, sizes: Sizes, { measurements, losses }: Findings): Report {
  const blocks = [
    `${gpu}; Node.js ${process.versions.node}. A figure is a median (least–greatest). ${PERCENTILE_LEGEND}`,
  ];
  const verdicts: Verdict[] = [];
  for (const name of SECTION_NAMES) {
    const own = measurements.filter(({ section }) => section === name);
    if (own.length === 0) continue;
    const figures = new Figures(
      own,
      losses.filter(({ section }) => section === name),
    );
    blocks.push(`**${name}**: ${describeRounds(own)}`, SECTIONS[name].render(figures, sizes));
    verdicts.push(...judge(SECTIONS[name].targets?.(figures, sizes) ?? []));
  }
  if (verdicts.length > 0) blocks.push(verdictTable(verdicts));
  return { markdown: blocks.join('\n\n'), verdicts };
}

function describeRounds(measurements: readonly Measurement[]): string {
  const counts = (of: (measurement: Measurement) => number) =>
    [...new Set(measurements.map(of))].join(' or ');
  const timed = counts(({ seconds }) => seconds.length);
  return `${timed} timed rounds, after ${counts(({ warmUpRounds }) => warmUpRounds)} of warm-up.`;
}
