import { checkName } from '../../../places/naming.js';
import { checkDuration, checkInteger, checkOptions, checkPriority } from '../../../places/validation.js';
import type { BatcherOptions } from './batcher.js';

const DEFAULT_QUEUE_LIMIT = 4096;

/** A batcher's options apart from `input`, checked and with their defaults. */
export interface BatcherSettings {
  readonly maxBatch: number;
  readonly maxDelayMs: number;
  readonly queueLimit: number;
  readonly priority: number;
  readonly name: string | undefined;
}

export function checkBatcherSettings(options: BatcherOptions): BatcherSettings {
  checkOptions('scheduler.batcher', options, [
    'input',
    'maxBatch',
    'maxDelayMs',
    'queueLimit',
    'priority',
    'name',
  ]);
  const maxBatch = checkInteger('maxBatch', options.maxBatch, 1);
  const { maxDelayMs = 0, queueLimit = Math.max(DEFAULT_QUEUE_LIMIT, maxBatch), priority = 0 } = options;
  return {
    maxBatch,
    maxDelayMs: checkDuration('maxDelayMs', maxDelayMs),
    queueLimit: checkInteger('queueLimit, which must hold a full batch,', queueLimit, maxBatch),
    priority: checkPriority(priority),
    name: checkName('name', options.name),
  };
}
