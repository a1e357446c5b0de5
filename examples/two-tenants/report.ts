import { percentile } from '../percentile.js';
import type { Job } from './job.js';
import { count, say } from './terminal.js';
import type { Trial } from './trial.js';

export function printChecks(
  { photos, settings }: Job,
  trialJob: Job,
  trials: readonly Trial[],
  out: string,
): void {
  const lattice = `a lattice of up to ${settings.checkedLines} x ${settings.checkedLines} pixels`;
  const requests = trials.reduce((sum, trial) => sum + trial.latenciesMs.length, 0);
  say();
  say(`Wrote ${count(photos.length, 'image')} to ${out}`);
  say('All results match the JavaScript reference:');
  say(`  every image before encoding, and ${count(trialJob.photos.length, 'image')} again after each trial,`);
  say(`  on ${lattice} that takes in all four edges and corners;`);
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
  const list = count(photos.length, 'image');
  const kernels = settings.thumbnail.passes + 1;
  say();
  say(
    `After a warm-up, each row filters ${list} over and over for ${settings.timing.measureMs / 1000} s. Decoding is done ahead and`,
  );
  say('the results stay on the GPU, so the throughput is that of the GPU alone.');
  say(
    `An urgent request of ${kernels} kernels goes out every ${settings.urgentIntervalMs} ms, at high priority in every row, and is`,
  );
  say('timed from its submission until JavaScript has the result.');
  say('A split keeps SMs for the requests. Preemption holds the filter while a request is under way.');
}

function printTable(rows: readonly (readonly string[])[]): void {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    say(row.map((cell, column) => cell[column === 0 ? 'padEnd' : 'padStart'](widthOf(column))).join('  '));
  }
}
