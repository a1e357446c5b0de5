import { spawnSync } from 'node:child_process';
import type { Batch, Sample } from './protocol.js';

export interface Program {
  readonly command: readonly [executable: string, ...args: string[]];
  /** Writes a batch as the program reads it. */
  readonly encode: (batch: Batch) => string;
}

export interface Outcome {
  /** Those that were printed, even if the program then failed. */
  readonly samples: readonly Sample[];
  readonly failure: string | undefined;
}

/** Every peer gets as many hardware queues as execplace asks for. */
export const PEER_ENVIRONMENT: NodeJS.ProcessEnv = { CUDA_DEVICE_MAX_CONNECTIONS: '32', ...process.env };

/** Blocks, so that the harness takes no CPU time from the program. Its errors go straight to stderr. */
export function runProgram({ command, encode }: Program, batch: Batch, timeoutSeconds: number): Outcome {
  const [executable, ...args] = command;
  const { stdout, error, signal, status } = spawnSync(executable, args, {
    env: PEER_ENVIRONMENT,
    input: encode(batch),
    stdio: ['pipe', 'pipe', 'inherit'],
    encoding: 'utf8',
    maxBuffer: 1 << 28,
    timeout: timeoutSeconds * 1e3,
    killSignal: 'SIGKILL',
  });
  // The text after the last newline is a line that was cut short, or nothing.
  const lines = (stdout ?? '').split('\n').slice(0, -1);
  const samples = lines
    .filter((line) => line.startsWith('{"contender"'))
    .map((line): Sample => JSON.parse(line));

  let failure: string | undefined;
  if (error && 'code' in error && error.code === 'ETIMEDOUT')
    failure = `was stopped after ${timeoutSeconds} s`;
  else if (signal) failure = `died of ${signal}`;
  else if (status) failure = `exited with status ${status}`;
  else if (error) failure = `did not run: ${error.message}`;
  return { samples, failure };
}
