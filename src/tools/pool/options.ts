import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ExecPlaceError } from '../../../native/errors.js';
import { messageOf } from '../../../places/describing.js';
import {
  checkBoolean,
  checkDuration,
  checkInteger,
  checkOptions,
  invalid,
} from '../../../places/validation.js';
import { parseAddress, type RedisAddress, withoutUrls } from './redis/address.js';

export interface PoolOptions {
  /**
   * The ordinals of the devices that get a process. Defaults to all. With `redis`, `[]` starts no process,
   * and leaves the items to other workers.
   */
  devices?: readonly number[] | undefined;
  /**
   * How long an item may take, counted from when it becomes the oldest unfinished item of its process. After
   * that, the process is replaced and the item rejects with `TIMED_OUT`. Defaults to no limit.
   */
  timeoutMs?: number | undefined;
  /** How long a process may take to load the module and call its default export. Defaults to 5 minutes. */
  startTimeoutMs?: number | undefined;
  /** Keeps a second process ready on each device, which takes over when the first is lost. */
  standby?: boolean | undefined;
  /** The most items in flight in each process, as with the `depth` of a pipeline. Defaults to 4. */
  depth?: number | undefined;
  /** A `redis://` or `rediss://` URL. Items then go through a queue there, to any machine that works on it. */
  redis?: string | undefined;
  /**
   * The name of the queue in Redis. It is required with `redis`, and all its workers must run the same
   * module.
   */
  queue?: string | undefined;
}

export interface MapOptions<Item> {
  /**
   * The most items, over all processes, that are taken from the source and whose results are not yet
   * consumed. Defaults to 64.
   */
  depth?: number | undefined;
  /**
   * Called for each failed item, in the order of the source. That item then gives no result. Without it, or
   * if it throws, the iteration stops with the error.
   */
  onError?: ((error: unknown, item: Item, index: number) => unknown) | undefined;
}

/** @internal */
export interface PoolSettings {
  /** The job module's absolute path. */
  readonly path: string;
  readonly devices: readonly number[] | undefined;
  readonly timeoutMs: number | undefined;
  readonly startTimeoutMs: number;
  readonly standby: boolean;
  readonly depth: number;
  readonly redis: { readonly address: RedisAddress; readonly queue: string } | undefined;
}

const OPTIONS = ['devices', 'timeoutMs', 'startTimeoutMs', 'standby', 'depth', 'redis', 'queue'];

const MOST_DEVICES = 1024;

/** @internal A refusal shows what it got, which may be a URL with a password that was put in the wrong place. */
export function checkPoolOptions(module: string | URL, options: PoolOptions): PoolSettings {
  try {
    return settingsOf(module, options);
  } catch (error) {
    throw new ExecPlaceError('INVALID_ARGUMENT', withoutUrls(messageOf(error)));
  }
}

function settingsOf(module: string | URL, options: PoolOptions): PoolSettings {
  checkOptions('ProcessPool.open', options, OPTIONS);
  const { devices, timeoutMs, startTimeoutMs = 300_000, standby = false, depth = 4, redis, queue } = options;
  if (devices !== undefined) checkDevices(devices);
  const onlySubmits = devices?.length === 0;
  if (redis === undefined && (onlySubmits || queue !== undefined))
    throw new Error(`${onlySubmits ? 'A pool with no devices' : 'The option queue'} needs the option redis`);
  return {
    path: pathOfModule(module, !onlySubmits),
    devices: devices && [...devices],
    timeoutMs: timeoutMs === undefined ? undefined : checkDuration('timeoutMs', timeoutMs, 1),
    startTimeoutMs: checkDuration('startTimeoutMs', startTimeoutMs, 1),
    standby: checkBoolean('standby', standby),
    depth: checkInteger('depth', depth, 1, 1024),
    redis: redis === undefined ? undefined : { address: parseAddress(redis), queue: checkQueue(queue) },
  };
}

function pathOfModule(module: unknown, mustExist: boolean): string {
  const text = module instanceof URL ? module.href : module;
  if (typeof text !== 'string') throw invalid('The job module', 'a path or a file URL', module);
  const path = text.startsWith('file:') ? fileURLToPath(text) : resolve(text);
  if (mustExist && !statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new Error(`The job module is no file: ${path}`);
  return path;
}

function checkDevices(devices: readonly number[]): void {
  if (!Array.isArray(devices) || devices.length > MOST_DEVICES || new Set(devices).size < devices.length)
    throw invalid('devices', 'an array of different ordinals', devices);
  for (const device of devices) checkInteger('Each of devices', device, 0);
}

/** The name becomes part of Redis keys, in which BullMQ gives `:` a meaning. */
function checkQueue(queue: unknown): string {
  if (typeof queue === 'string' && /^[^:\p{Cc}]{1,200}$/u.test(queue)) return queue;
  throw invalid('queue', 'a name of 1 to 200 characters, with no colon or control character', queue);
}

/** @internal */
export function checkMapOptions<Item>(options: MapOptions<Item>): MapOptions<Item> & { depth: number } {
  checkOptions('pool.map', options, ['depth', 'onError']);
  const { depth = 64, onError } = options;
  if (onError !== undefined && typeof onError !== 'function') throw invalid('onError', 'a function', onError);
  return { depth: checkInteger('depth', depth, 1), onError };
}
