// Runs a sweep in a child process, the runner. A workload that never yields can only be stopped from another process,
// and the finished trials, which are kept in this one, survive a workload that crashes.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { ExecPlaceError } from '../../../../native/errors.js';
import { pathOf } from '../../../../native/location.js';
import type { SweepResult } from '../../lab/result/result.js';
import { duration, HANG_REMEDY } from '../../lab/result/wording.js';
import type { SweepProgress } from '../../lab/sweep/options.js';
import { HEARTBEAT_MS, loadingTimeoutMs, MESSAGE_FD, parseMessage, type RunnerConfig } from './protocol.js';

export type SweepOutcome =
  | { readonly result: SweepResult }
  | { readonly error: ExecPlaceError; readonly hasBegun: boolean }
  | { readonly signal: NodeJS.Signals };

const INTERRUPTS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** The runner's file descriptor for `process.send`. */
const CHANNEL_FD = 3;

/** How long the runner may take to run its exit handlers, after its last message. */
const EXIT_MS = 3000;

/** Allowed on top of the timeout, so that the runner's own watchdog, which can name the hung call, fires first. */
const GRACE_HEARTBEATS = 4;

export function supervise(
  config: RunnerConfig,
  onProgress: (progress: SweepProgress) => void,
): Promise<SweepOutcome> {
  // What the workload prints goes to stderr, which keeps stdout for the result.
  const program = [pathOf('dist/src/tools/cli/runner/runner.js'), JSON.stringify(config)];
  const runner = spawn(process.execPath, [...process.execArgv, ...program], {
    stdio: ['ignore', 2, 2, 'pipe', 'pipe'],
    env: { ...process.env, NODE_CHANNEL_FD: `${CHANNEL_FD}` },
  });
  // What the workload sends is discarded. With 'ipc', Node.js would parse it, and throw here if it were malformed.
  (runner.stdio[CHANNEL_FD] as Readable).resume();
  let outcome: SweepOutcome | undefined;
  let hasBegun = false;
  let missedHeartbeats = 0;

  const failure = (message: string): SweepOutcome => ({
    error: new ExecPlaceError('TASK_FAILED', message),
    hasBegun,
  });
  const kill = () => runner.kill('SIGKILL');
  const stop = (reason: SweepOutcome) => {
    outcome ??= reason;
    kill();
  };
  const interrupt = (signal: NodeJS.Signals) => stop({ signal });
  for (const signal of INTERRUPTS) process.on(signal, interrupt);

  // Missed heartbeats are counted, not timed, so that a sweep that was suspended does not look hung when it resumes.
  const heartbeatTimer = setInterval(() => {
    const timeoutMs = hasBegun ? config.options.timeoutMs : loadingTimeoutMs(config);
    if (++missedHeartbeats <= timeoutMs / HEARTBEAT_MS + GRACE_HEARTBEATS) return;
    const blocked = `The workload has kept the event loop from turning for ${duration(timeoutMs)}`;
    stop(failure(`${blocked}. ${HANG_REMEDY}`));
  }, HEARTBEAT_MS);

  runner.on('error', (error) => stop(failure(`Cannot run the workload: ${error.message}`)));
  createInterface(runner.stdio[MESSAGE_FD] as Readable).on('line', (line) => {
    const message = parseMessage(line);
    if (!message)
      return stop(failure(`The workload wrote to file descriptor ${MESSAGE_FD}, which the sweep needs`));
    missedHeartbeats = 0;
    if (message.type === 'progress') {
      hasBegun = true;
      onProgress(message.progress);
    }
    if (message.type === 'done') outcome ??= { result: message.result };
    if (message.type === 'failed')
      outcome ??= { error: new ExecPlaceError(message.code, message.message), hasBegun };
    if (outcome) setTimeout(kill, EXIT_MS).unref();
  });

  return new Promise((resolve) => {
    runner.on('close', (status, signal) => {
      clearInterval(heartbeatTimer);
      // Ctrl-C reaches both processes, and the runner's exit may arrive here before the signal does.
      if (signal && INTERRUPTS.includes(signal)) outcome ??= { signal };
      resolve(
        outcome ?? failure(`The workload's process ended early, with ${signal ?? `exit code ${status}`}`),
      );
    });
  });
}
