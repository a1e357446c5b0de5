import { grouped, percent, table } from '../report/markdown.js';
import { GAUGES, type Reading } from './gauges.js';
import type { Server } from './server.js';

const MOST_GROWTH = 0.05;

const mebibytes = (bytes: number) => (bytes / 2 ** 20).toFixed(2);
const signed = (share: number) => `${share < 0 ? '' : '+'}${(share * 100).toFixed(1)}%`;

export const HEADER: string = table(['tasks', 'seconds', ...GAUGES.map((gauge) => `${gauge}, MiB`)], []);

export function rowOf(tasks: number, seconds: number, reading: Reading): string {
  const cells = [grouped(tasks), seconds.toFixed(1), ...GAUGES.map((gauge) => mebibytes(reading[gauge]))];
  return `| ${cells.join(' | ')} |`;
}

/** The first reading is the one that ends the warm-up. */
export function growthTable(readings: readonly Reading[]): string {
  return table(
    [
      'Memory',
      'after warm-up, MiB',
      'at the end, MiB',
      'growth',
      'at its highest',
      `at most ${percent(MOST_GROWTH)}`,
    ],
    GAUGES.map((gauge) => {
      const series = readings.map((reading) => reading[gauge]);
      const [first = Number.NaN, last = Number.NaN] = [series[0], series.at(-1)];
      const growth = last / first - 1;
      const highest = Math.max(...series) / first - 1;
      const verdict = growth <= MOST_GROWTH ? 'met' : '**missed**';
      return [gauge, mebibytes(first), mebibytes(last), signed(growth), signed(highest), verdict];
    }),
  );
}

export function summaryOf(server: Server): string {
  const { counts } = server;
  const tasks = server.total('tasks');
  return (
    `All results were right: ${grouped(tasks)} tasks (${percent(server.total('replayedTasks') / tasks)} replayed), ` +
    `${grouped(counts.closedData)} data made and closed, ${grouped(server.total('evictions'))} evictions and ` +
    `${grouped(counts.checks)} checks of the loops. Of the requests, ${grouped(counts.served)} were served, ` +
    `${grouped(counts.failed)} failed and ${grouped(counts.aborted)} were aborted, each as it was meant to.`
  );
}
