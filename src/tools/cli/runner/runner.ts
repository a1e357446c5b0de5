// The process that loads a workload and sweeps it. The supervisor starts it, with a `RunnerConfig` as its one argument.
import { realpathSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ExecPlaceError, explained } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import type { SweepProgress } from '../../lab/sweep/options.js';
import { sweep } from '../../lab/sweep/sweep.js';
import { Watchdog } from '../../lab/sweep/watchdog.js';
import type { Workload } from '../../lab/sweep/workload.js';
import {
  HEARTBEAT_MS,
  lineOf,
  loadingTimeoutMs,
  MESSAGE_FD,
  type RunnerConfig,
  type RunnerMessage,
} from './protocol.js';

const config: RunnerConfig = JSON.parse(process.argv.pop() as string);
const { path, options } = config;
const url = pathToFileURL(realpathSync(path)).href;

/** Returns once the whole message is in the pipe, where a crash of this process cannot lose it. */
function send(message: RunnerMessage): void {
  try {
    writeFileSync(MESSAGE_FD, lineOf(message));
  } catch (error) {
    // A broken pipe means that the supervisor has ended.
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE')
      console.error(`execplace: The workload closed file descriptor ${MESSAGE_FD}, which the sweep needs`);
    process.exit(1);
  }
}

/** Sends the last message and exits, since the workload's timers or servers could keep the process alive. */
function finish(message: RunnerMessage): void {
  send(message);
  process.exit();
}

function fail(thrown: unknown): void {
  const { code, message } =
    thrown instanceof ExecPlaceError ? thrown : explained('The workload threw', thrown);
  finish({ type: 'failed', code, message: message + workloadLineOf(thrown) });
}

/** In place of a stack trace: the line of the workload that the error came from. */
function workloadLineOf(error: unknown): string {
  if (!(error instanceof Error)) return '';
  const line = /^:\d+/.exec(error.stack?.split(url).find((part) => /^:\d/.test(part)) ?? '');
  return line ? `\n  in ${basename(path)}${line[0]}` : workloadLineOf(error.cause);
}

async function load(): Promise<Workload> {
  using watchdog = new Watchdog(loadingTimeoutMs(config), undefined);
  try {
    const module = await watchdog.race(watchdog.watch(`Loading ${options.name}`, () => import(url))());
    // A CommonJS module's exports arrive as its default export.
    return module.default?.urgent ? module.default : module;
  } catch (error) {
    const { cause } = error as ExecPlaceError;
    if (cause === undefined || cause instanceof ExecPlaceError) throw error;
    // Node.js does not say where a module's syntax is wrong.
    const hint =
      cause instanceof SyntaxError && !workloadLineOf(cause) ? `. For the line, try: node ${path}` : '';
    throw new ExecPlaceError('INVALID_ARGUMENT', messageOf(error) + hint, { cause });
  }
}

process.on('uncaughtException', fail);
setInterval(send, HEARTBEAT_MS, { type: 'heartbeat' });

try {
  const workload = await load();
  const onProgress = (progress: SweepProgress) => send({ type: 'progress', progress });
  finish({ type: 'done', result: await sweep(workload, { ...options, onProgress }) });
} catch (error) {
  fail(error);
}
