import { ExecPlaceError } from '../../../../native/errors.js';
import { checkPoolOptions } from '../../pool/options.js';
import { URL_VARIABLE } from '../../pool/redis/address.js';
import { RedisPool } from '../../pool/redis/redis-pool.js';
import { type Invocation, usageError } from '../arguments.js';
import { EXIT, exitCodeOfSignal } from '../exit-codes.js';
import { printStatus } from '../terminal.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Works on the queue until a signal comes, or until the module can no longer be started. */
export async function runWorker({ file, timeoutMs, pool: options }: Invocation): Promise<number> {
  const redis = options?.redis ?? (process.env[URL_VARIABLE] || undefined);
  if (redis === undefined) throw usageError(`worker needs --redis, or the variable ${URL_VARIABLE}`);
  if (options?.queue === undefined) throw usageError('worker needs --queue');
  const settings = checkPoolOptions(file, { ...options, redis, timeoutMs });
  const source = settings.redis as NonNullable<typeof settings.redis>;

  let stop!: (reason: ExecPlaceError | NodeJS.Signals) => void;
  const stopped = new Promise<ExecPlaceError | NodeJS.Signals>((resolve) => {
    stop = resolve;
  });
  const pool = await RedisPool.open(settings, source, stop);
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  printStatus(`Working on the queue ${source.queue} at ${source.address.label}`);

  const reason = await stopped;
  // A launcher such as npm passes on a signal that the whole group has had, so only a later Ctrl-C means "now".
  setTimeout(() => process.on('SIGINT', () => process.exit(exitCodeOfSignal('SIGINT'))), 1000).unref();
  if (!(reason instanceof ExecPlaceError)) printStatus(`${reason}: finishing the items in flight`);
  await pool.close();
  if (reason instanceof ExecPlaceError) throw reason;
  return EXIT.done;
}
