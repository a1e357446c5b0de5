import { checkName } from '../../../places/naming.js';
import { checkDuration, checkInteger, checkOptions, checkPriority } from '../../../places/validation.js';
import type { BatcherOptions } from './batcher.js';

const DEFAULT_QUEUE = 4096;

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
  return {
    maxBatch,
    maxDelayMs: checkDuration('maxDelayMs', maxDelayMs),
    maxQueue: checkInteger('maxQueue, which must hold a full batch,', maxQueue, maxBatch),
    priority: checkPriority(priority),
    name: checkName('name', options.name),
  };
}
