// Runs a sweep in a process of its own. Only from outside can a workload be stopped that never yields, and only here
// do the finished trials outlive one that crashes.
import { fork } from 'node:child_process';
import { ExecPlaceError } from '../../../../native/errors.js';
import type { SweepResult } from '../../lab/result/result.js';
import { duration, HANG_REMEDY } from '../../lab/result/wording.js';
import type { SweepProgress } from '../../lab/sweep/options.js';
import { loadingTimeoutMs, type News, type Order, PULSE_MS } from './protocol.js';

export type Ending =
  | { readonly result: SweepResult }
  | { readonly error: ExecPlaceError; readonly hasBegun: boolean }
  | { readonly signal: NodeJS.Signals };

const INTERRUPTS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

/** How long a runner that has had its say may take to run its exit handlers. */
const EXIT_MS = 3000;

/** Beyond the timeout, so that the runner's own watchdog, which can name the call, speaks first. */
const SPARE_PULSES = 4;

export function supervise(order: Order, onProgress: (progress: SweepProgress) => void): Promise<Ending> {
  // What the workload prints goes to stderr, which keeps stdout for the result.
  const runner = fork(new URL('runner.js', import.meta.url), [JSON.stringify(order)], {
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  let ending: Ending | undefined;
  let hasBegun = false;
  let missedPulses = 0;

  const failure = (message: string): Ending => ({
    error: new ExecPlaceError('TASK_FAILED', message),
    hasBegun,
  });
  const kill = () => runner.kill('SIGKILL');
  const stop = (reason: Ending) => {
    ending ??= reason;
    kill();
  };
  const interrupt = (signal: NodeJS.Signals) => stop({ signal });
  for (const signal of INTERRUPTS) process.on(signal, interrupt);

  // Counted, not timed, so that a sweep that was suspended can go on.
  const watch = setInterval(() => {
    const timeoutMs = hasBegun ? order.options.timeoutMs : loadingTimeoutMs(order);
    if (++missedPulses <= timeoutMs / PULSE_MS + SPARE_PULSES) return;
    const blocked = `The workload has kept the event loop from turning for ${duration(timeoutMs)}`;
    stop(failure(`${blocked}. ${HANG_REMEDY}`));
  }, PULSE_MS);

  runner.on('error', (error) => stop(failure(`Cannot run the workload: ${error.message}`)));
  runner.on('message', (news: News) => {
    missedPulses = 0;
    if (news.type === 'progress') {
      hasBegun = true;
      onProgress(news.progress);
    }
    if (news.type === 'done') ending ??= { result: news.result };
    if (news.type === 'failed') ending ??= { error: new ExecPlaceError(news.code, news.message), hasBegun };
    if (ending) setTimeout(kill, EXIT_MS).unref();
  });

  return new Promise((resolve) => {
    runner.on('close', (status, signal) => {
      clearInterval(watch);
      // Ctrl-C reaches both processes, and the runner's end may be heard of first.
      if (signal && INTERRUPTS.includes(signal)) ending ??= { signal };
      resolve(
        ending ?? failure(`The workload's process ended early, with ${signal ?? `exit code ${status}`}`),
      );
    });
  });
}
