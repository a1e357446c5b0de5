// The process that loads a workload and sweeps it. The supervisor starts it, with its order as the one argument.
import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ExecPlaceError, explained } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import type { SweepProgress } from '../../lab/sweep/options.js';
import { sweep } from '../../lab/sweep/sweep.js';
import { Watchdog } from '../../lab/sweep/watchdog.js';
import type { Workload } from '../../lab/sweep/workload.js';
import { loadingTimeoutMs, type News, type Order, PULSE_MS } from './protocol.js';

const order: Order = JSON.parse(process.argv.pop() as string);
const { path, options } = order;
const url = pathToFileURL(realpathSync(path)).href;

/** Resolves once it is all in the pipe, where a crash of this process cannot lose it. */
function send(news: News): Promise<unknown> {
  return new Promise((resolve) => process.send?.(news, resolve));
}

/** The workload may have left timers or servers behind, which would keep the process alive. */
function finish(news: News): void {
  void send(news).then(() => process.exit());
}

function fail(thrown: unknown): void {
  const { code, message } =
    thrown instanceof ExecPlaceError ? thrown : explained('The workload threw', thrown);
  finish({ type: 'failed', code, message: message + locate(thrown) });
}

/** In place of a stack trace: the line of the workload that the error came from. */
function locate(error: unknown): string {
  if (!(error instanceof Error)) return '';
  const line = /^:\d+/.exec(error.stack?.split(url).find((part) => /^:\d/.test(part)) ?? '');
  return line ? `\n  in ${basename(path)}${line[0]}` : locate(error.cause);
}

async function load(): Promise<Workload> {
  using watchdog = new Watchdog(loadingTimeoutMs(order), undefined);
  try {
    const module = await watchdog.race(watchdog.watch(`Loading ${options.name}`, () => import(url))());
    // A CommonJS module's exports are the default one.
    return module.default?.urgent ? module.default : module;
  } catch (error) {
    const { cause } = error as ExecPlaceError;
    if (cause === undefined || cause instanceof ExecPlaceError) throw error;
    // Node.js does not say where a module's syntax is wrong.
    const hint = cause instanceof SyntaxError && !locate(cause) ? `. For the line, try: node ${path}` : '';
    throw new ExecPlaceError('INVALID_ARGUMENT', messageOf(error) + hint, { cause });
  }
}

process.on('uncaughtException', fail);
process.on('disconnect', () => process.exit());
setInterval(send, PULSE_MS, { type: 'pulse' });

try {
  const workload = await load();
  const onProgress = (progress: SweepProgress) => send({ type: 'progress', progress });
  finish({ type: 'done', result: await sweep(workload, { ...options, onProgress }) });
} catch (error) {
  fail(error);
}
