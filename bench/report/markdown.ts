import { GRAPH_NAMES } from '../graphs/shapes.js';
import { TRANSFERS, type Transfer } from '../harness/protocol.js';
import type { Sizes } from '../harness/workload.js';
import type { Figure, Figures } from './figures.js';
import type { Verdict } from './targets.js';

const TRANSFER_LABELS: Record<Transfer, string> = {
  'pinned-upload': 'pinned upload',
  'pinned-download': 'pinned download',
  'pageable-upload': 'pageable upload (`set`)',
  'pageable-download': 'pageable download (`get({ into })`)',
};

export function renderReport(
  gpu: string,
  sizes: Sizes,
  figures: Figures,
  verdicts: readonly Verdict[],
): string {
  const blocks = [
    `${gpu}; Node.js ${process.versions.node}. Median (least–greatest) of ${sizes.rounds} rounds, ` +
      `after ${sizes.warmUpRounds} of warm-up.`,
  ];
  if (figures.has('graphs')) blocks.push(graphTable(figures));
  if (figures.has('latency')) blocks.push(latencyTable(figures));
  if (figures.has('transfers')) blocks.push(transferTable(figures, sizes.transferBytes));
  if (verdicts.length > 0) blocks.push(targetTable(verdicts));
  return blocks.join('\n\n');
}

function graphTable(figures: Figures): string {
  return table(
    ['µs per task', 'execplace', 'its JavaScript thread', 'CUDASTF', 'driver loop'],
    GRAPH_NAMES.map((graph) => [
      graph,
      cell(figures.taskMicroseconds('ours', graph)),
      cell(figures.javaScriptMicroseconds(graph)),
      cell(figures.taskMicroseconds('cudastf', graph)),
      cell(figures.taskMicroseconds('driver', graph)),
    ]),
  );
}

function latencyTable(figures: Figures): string {
  return table(
    ['One at a time, back to back', 'µs'],
    [
      ['execplace: `await launch(…).done`', cell(figures.latencyMicroseconds('ours'))],
      ['driver: launch and synchronize', cell(figures.latencyMicroseconds('driver'))],
      ['empty round trip to a spinning native thread', cell(figures.latencyMicroseconds('round-trip'))],
    ],
  );
}

function transferTable(figures: Figures, bytes: number): string {
  return table(
    [`${bytes / 2 ** 20} MiB, GB/s`, 'execplace', 'driver'],
    TRANSFERS.map((transfer) => [
      TRANSFER_LABELS[transfer],
      cell(figures.gigabytesPerSecond('ours', transfer)),
      cell(figures.gigabytesPerSecond('driver', transfer)),
    ]),
  );
}

function targetTable(verdicts: readonly Verdict[]): string {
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

function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

function cell(figure: Figure | undefined): string {
  return figure ? `${digits(figure.median)} (${digits(figure.min)}–${digits(figure.max)})` : '–';
}

function digits(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}
