import { checkName } from '../../../../places/naming.js';
import {
  checkInteger,
  checkLength,
  checkOptions,
  checkPositive,
  invalid,
} from '../../../../places/validation.js';
import { checkSignal } from '../../../core/order/abort.js';
import { LEAST_REQUESTS } from '../result/recommendation.js';
import { MOST_RATES, MOST_SIZES, type SweepResult } from '../result/result.js';

export interface SweepOptions {
  /** What the report calls the workload. */
  name?: string | undefined;
  /** The target for the urgent requests. Without one, nothing is recommended. */
  p99Ms?: number | undefined;
  /** The sizes of urgent partition to try, each rounded up as by the driver. Defaults to six, up to half the device. */
  sms?: readonly number[] | undefined;
  /** Urgent requests a second, on average. Defaults to 500. With a list, every trial runs at each rate. */
  rate?: number | readonly number[] | undefined;
  /** How many are timed in each trial. Defaults to 1,000, and is at least 300. */
  requests?: number | undefined;
  /** A function of the workload has hung if none of its calls ends for this long. Defaults to 30,000. */
  timeoutMs?: number | undefined;
  /** Ends the sweep, which rejects with `ABORTED`. */
  signal?: AbortSignal | undefined;
  /** Called, and awaited, before each trial. */
  onProgress?: ((progress: SweepProgress) => unknown) | undefined;
}

export interface SweepProgress {
  /** The trials that have finished. Keep it to have them even if the sweep rejects. */
  readonly result: SweepResult;
  /** The title of the trial that is about to begin. */
  readonly next: string;
}

export type SweepSettings = ReturnType<typeof checkSweepOptions>;

export const DEFAULTS = { rate: 500, requests: 1000, timeoutMs: 30_000 } as const;

const MOST_REQUESTS = 1_000_000;
/** Below this rate, even the shortest trial would take weeks. */
const LEAST_RATE = 1e-4;

export function checkSweepOptions(options: SweepOptions) {
  checkOptions('sweep', options, ['name', 'p99Ms', 'sms', ...Object.keys(DEFAULTS), 'signal', 'onProgress']);
  const { p99Ms, sms, onProgress = () => {} } = options;
  const name = checkName('name', options.name) ?? 'workload';
  if (typeof onProgress !== 'function') throw invalid('onProgress', 'a function', onProgress);
  if (sms !== undefined && (!Array.isArray(sms) || sms.length === 0)) {
    throw invalid('sms', 'an array of SM counts', sms);
  }
  checkLength('sms', sms?.length ?? 0, MOST_SIZES, 'sizes');
  return {
    name,
    p99Ms: p99Ms === undefined ? null : checkPositive('p99Ms', p99Ms),
    sms: sms && Array.from(sms, (size) => checkInteger('Each of sms', size, 1)),
    rates: checkRates(options.rate ?? DEFAULTS.rate),
    requests: checkInteger(
      'requests, for a p99 that means something,',
      options.requests ?? DEFAULTS.requests,
      LEAST_REQUESTS,
      MOST_REQUESTS,
    ),
    timeoutMs: checkPositive('timeoutMs', options.timeoutMs ?? DEFAULTS.timeoutMs),
    signal: checkSignal(options.signal),
    onProgress,
  };
}

/** The rates in the order given, each once. */
function checkRates(given: unknown): [number, ...number[]] {
  if (!Array.isArray(given)) return [checkRate('rate', given)];
  checkLength('rate', given.length, MOST_RATES, 'rates');
  const [first, ...others] = new Set(Array.from(given, (rate) => checkRate('Each rate', rate)));
  if (first === undefined) throw invalid('rate', 'a number, or an array of at least one', given);
  return [first, ...others];
}

function checkRate(subject: string, given: unknown): number {
  const rate = checkPositive(subject, given);
  if (rate < LEAST_RATE) throw invalid(subject, `at least ${LEAST_RATE} requests a second`, rate);
  return rate;
}
