import { spawnSync } from 'node:child_process';

const CHECK_HINT =
  '`EXECPLACE_DRIVER=simulator npm run bench -- --check` verifies the results with no GPU, and `--only growth` is timed there.';

/** Throws unless there is a device to run on, and a real one if the run is to be timed. */
export async function requireDevice({ timed }: { timed: boolean }): Promise<void> {
  if (timed && process.env.EXECPLACE_DRIVER === 'simulator') {
    throw new Error(`Times on the simulator say nothing about a GPU, so none are taken. ${CHECK_HINT}`);
  }
  // Imported late, so that --help and --build-only work before the addon is built.
  const { ExecPlace } = await import('execplace');
  if (ExecPlace.deviceCount() === 0) throw new Error(`The benchmark found no NVIDIA GPU. ${CHECK_HINT}`);
}

/** Names every kind of card in the machine, since nvidia-smi may number them differently from CUDA. */
export function describeGpu(): string {
  if (process.env.EXECPLACE_DRIVER === 'simulator') return 'The simulator';
  const query = ['--query-gpu=name,driver_version', '--format=csv,noheader'];
  const { status, stdout } = spawnSync('nvidia-smi', query, { encoding: 'utf8', timeout: 10_000 });
  if (status !== 0) return 'Unknown GPU (nvidia-smi did not answer)';
  const cards = new Set(stdout.trim().split('\n'));
  return [...cards].map((card) => card.replace(', ', ', driver ')).join(' or ');
}
