// Holds a stored result against its format. Fields that a later release has added are left out.
import { ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import { checkBoolean, checkInteger, invalid } from '../../../../places/validation.js';
import {
  ARRANGEMENTS,
  FORMAT,
  type Interval,
  ROLES,
  SPAN_KINDS,
  type SweepResult,
  TIMELINE_PLACES,
  type TimelineSpan,
  type Trial,
  VERSION,
} from './result.js';

type Check<Value> = (path: string, value: unknown) => Value;

export function checkPositive(subject: string, value: unknown): number {
  if (typeof value === 'number' && Number.isFinite(value) && value > 0) return value;
  throw invalid(subject, 'a number above 0', value);
}

const amount: Check<number> = (path, value) => {
  if (typeof value === 'number' && value >= 0 && value <= Number.MAX_SAFE_INTEGER) return value;
  throw invalid(path, 'a number from 0 to 2⁵³', value);
};

const count: Check<number> = (path, value) => checkInteger(path, value, 1);

const text: Check<string> = (path, value) => {
  if (typeof value === 'string') return value;
  throw invalid(path, 'a string', value);
};

function oneOf<const Value>(values: readonly Value[]): Check<Value> {
  return (path, value) => {
    if (values.includes(value as Value)) return value as Value;
    throw invalid(path, values.map(show).join(' or '), value);
  };
}

function orNull<Value>(check: Check<Value>): Check<Value | null> {
  return (path, value) => (value === null ? null : check(path, value));
}

function listOf<Value>(check: Check<Value>): Check<Value[]> {
  return (path, value) => {
    if (!Array.isArray(value)) throw invalid(path, 'an array', value);
    return Array.from(value, (element, index) => check(`${path}[${index}]`, element));
  };
}

function record<Shape>(fields: { readonly [Key in keyof Shape]: Check<Shape[Key]> }): Check<Shape> {
  return (path, value) => {
    if (typeof value !== 'object' || value === null) throw invalid(path, 'an object', value);
    const checked = Object.entries<Check<unknown>>(fields).map(([key, check]) => [
      key,
      check(`${path}.${key}`, Reflect.get(value, key)),
    ]);
    return Object.fromEntries(checked);
  };
}

const interval = { startMs: amount, endMs: amount };

const span = record<TimelineSpan>({
  place: oneOf(TIMELINE_PLACES),
  stream: orNull(amount),
  kind: oneOf(SPAN_KINDS),
  name: text,
  ...interval,
});

const trial = record<Trial>({
  arrangement: oneOf(ARRANGEMENTS),
  urgent: record({
    sms: count,
    overloaded: checkBoolean,
    p50Ms: amount,
    p99Ms: amount,
    maxMs: amount,
    eventLoopP99Ms: amount,
    latenciesMs: listOf(amount),
  }),
  bulk: record({ sms: count, perSecond: amount }),
  tasks: listOf(record({ role: oneOf(ROLES), name: text, ms: amount })),
  timeline: record({ requests: listOf(record<Interval>(interval)), spans: listOf(span) }),
});

const result = record<SweepResult>({
  format: oneOf([FORMAT]),
  version: oneOf([VERSION]),
  name: text,
  startedAt: text,
  simulated: checkBoolean,
  device: record({ name: text, sms: count, driver: text }),
  settings: record({
    sms: listOf(count),
    rate: checkPositive,
    requests: count,
    p99Ms: orNull(checkPositive),
  }),
  complete: checkBoolean,
  recommendedSms: orNull(count),
  trials: listOf(trial),
});

export function checkResult(stored: unknown): SweepResult {
  const { format, version } = Object(stored);
  if (format !== FORMAT) throw invalid('The result', `a sweep's, with the format '${FORMAT}'`, stored);
  if (Number.isInteger(version) && version > VERSION) {
    const message = `The result has version ${version}, and this execplace reads ${VERSION}. Update execplace`;
    throw new ExecPlaceError('UNSUPPORTED', message);
  }
  const checked = result('result', stored);
  if (checked.trials.length === 0) throw invalid('result.trials', 'at least one trial', []);
  return checked;
}
