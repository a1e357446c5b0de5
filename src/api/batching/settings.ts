import { checkName } from '../../../places/naming.js';
import { checkInteger, checkOptions, checkPriority, invalid } from '../../../places/validation.js';
import type { BatcherOptions } from './batcher.js';

const DEFAULT_QUEUE = 4096;

/** A timer takes anything longer for 1 ms. */
const MOST_DELAY_MS = 2 ** 31 - 1;

/** A batcher's options apart from `input`, checked and with their defaults. */
export interface BatcherSettings {
  readonly maxBatch: number;
  readonly maxDelayMs: number;
  readonly maxQueue: number;
  readonly priority: number;
  readonly name: string | undefined;
}

export function checkBatcherSettings(options: BatcherOptions): BatcherSettings {
  checkOptions('scheduler.batcher', options, [
    'input',
    'maxBatch',
    'maxDelayMs',
    'maxQueue',
    'priority',
    'name',
  ]);
  const maxBatch = checkInteger('maxBatch', options.maxBatch, 1);
  const { maxDelayMs = 0, maxQueue = Math.max(DEFAULT_QUEUE, maxBatch), priority = 0 } = options;
  if (typeof maxDelayMs !== 'number' || !(maxDelayMs >= 0 && maxDelayMs <= MOST_DELAY_MS))
    throw invalid('maxDelayMs', `a number from 0 to ${MOST_DELAY_MS}`, maxDelayMs);
  return {
    maxBatch,
    maxDelayMs,
    maxQueue: checkInteger('maxQueue, which must hold a full batch,', maxQueue, maxBatch),
    priority: checkPriority(priority),
    name: checkName('name', options.name),
  };
}
