// Draws p99 against bulk throughput as SVG on the standard output, from the records that `--json` wrote.
import { readFileSync } from 'node:fs';
import { type BenchRecord, drawPicture } from './picture.js';

try {
  const paths = process.argv.slice(2);
  if (paths.length === 0) throw new Error('Usage: node dist/bench/picture/main.js RECORD.json... > FILE.svg');
  console.log(drawPicture(paths.map((path): BenchRecord => JSON.parse(readFileSync(path, 'utf8')))));
} catch (error) {
  console.error(`Error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
