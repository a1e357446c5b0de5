import { percentile } from '../percentile.js';
import { count, say } from './terminal.js';
import type { Job, Trial } from './trial.js';

export function printChecks({ photos, settings }: Job, trials: readonly Trial[], out: string): void {
  const lattice = `a lattice of up to ${settings.checkedLines} x ${settings.checkedLines} pixels`;
  const images = trials.reduce((sum, trial) => sum + trial.images, 0);
  const requests = trials.reduce((sum, trial) => sum + trial.latenciesMs.length, 0);
  say();
  say(`Wrote ${count(photos.length, 'image')} to ${out}`);
  say('All results match the JavaScript reference:');
  say(`  ${count(images, 'filtered image')}, before encoding, each on ${lattice}`);
  say('  that takes in the four corners, the first and last row, and the first and last column;');
  say(`  ${count(requests, 'urgent thumbnail')}, at every pixel.`);
}

export function printTimings({ photos, settings }: Job, trials: readonly Trial[]): void {
  if (!settings.timing) return;
  say();
  printTable([
    ['', 'images', 'images/s', 'megapixels/s', 'requests', 'urgent p50', 'urgent p99'],
    ...trials.map(({ name, images, megapixels, seconds, latenciesMs }) => [
      name,
      String(images),
      (images / seconds).toFixed(1),
      (megapixels / seconds).toFixed(1),
      String(latenciesMs.length),
      `${percentile(latenciesMs, 50).toFixed(2)} ms`,
      `${percentile(latenciesMs, 99).toFixed(2)} ms`,
    ]),
  ]);
  const list = `the list of ${count(photos.length, 'image')}`;
  say();
  say(`After a warm-up, each row repeats ${list} until ${settings.timing.measureMs / 1000} s have passed.`);
  say('Throughput includes decoding, encoding and writing the files.');
  say(
    `An urgent request goes out every ${settings.urgentIntervalMs} ms, at high priority in every row, and is`,
  );
  say('timed from its submission until JavaScript has the result.');
}

function printTable(rows: readonly (readonly string[])[]): void {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    say(row.map((cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](widthOf(column))).join('  '));
  }
}
