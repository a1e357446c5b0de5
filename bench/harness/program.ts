import { spawnSync } from 'node:child_process';
import type { Sample } from './protocol.js';

export type Command = readonly [executable: string, ...args: string[]];

export interface Outcome {
  /** Those that were printed, even if the program then failed. */
  readonly samples: readonly Sample[];
  readonly failure: string | undefined;
}

// Taken before the library loads: what it sets for its own use of the driver must not reach the peers.
const environment = { ...process.env };

/** Blocks, so that the harness takes no CPU time from the program. Its errors go straight to stderr. */
export function runProgram([executable, ...args]: Command, timeoutSeconds: number): Outcome {
  const { stdout, error, signal, status } = spawnSync(executable, args, {
    env: environment,
    stdio: ['ignore', 'pipe', 'inherit'],
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    timeout: timeoutSeconds * 1e3,
    killSignal: 'SIGKILL',
  });
  // The text after the last newline is a line that was cut short, or nothing.
  const lines = (stdout ?? '').split('\n').slice(0, -1);
  const samples = lines.filter((line) => line.startsWith('{"name"')).map((line): Sample => JSON.parse(line));

  let failure: string | undefined;
  if (error && 'code' in error && error.code === 'ETIMEDOUT')
    failure = `was stopped after ${timeoutSeconds} s`;
  else if (error) failure = `did not run: ${error.message}`;
  else if (signal) failure = `died of ${signal}`;
  else if (status !== 0) failure = `exited with status ${status}`;
  return { samples, failure };
}
