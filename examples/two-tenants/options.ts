import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

export const USAGE = `Usage: npm start -- [--out folder] [files and folders]

Denoises, sharpens and tones images on the GPU, and writes them. It then filters the largest
again while it serves urgent requests: with a priority, with a split of the SMs and with
preemption. It checks every result, and prints each way's throughput and latency.
With no files or folders it makes its own frames. With no GPU it runs on the simulator.

  --out folder   where the results go (default: out)
  -h, --help     show this text

Folders are searched in depth, apart from hidden entries and the output folder.
A JPEG gives a JPEG, and any other image a PNG. Results of an earlier run are replaced.`;

const FLAGS = { out: { type: 'string' }, help: { type: 'boolean', short: 'h' } } as const;

export interface Options {
  readonly paths: readonly string[];
  readonly out: string;
  readonly help: boolean;
}

export function parseOptions(args: string[]): Options {
  try {
    const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
    const { out = 'out', help = false } = values;
    return { paths: positionals.map(absolute), out: absolute(out), help };
  } catch (error) {
    const [reason] = (error as Error).message.split(/\.\s/);
    throw new Error(`${reason}. See npm start -- --help`);
  }
}

/** npm runs scripts in the package's folder, and keeps the user's own in INIT_CWD. */
function absolute(path: string): string {
  if (path === '') throw new Error('A path is empty');
  return resolve(process.env.INIT_CWD ?? '', path);
}
