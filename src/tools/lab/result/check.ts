// Validates a stored sweep result. Unknown fields, which a later release may have added, are dropped.
// Each schema's message says what a value must be, and `checkResult` makes a sentence of it.
import * as v from 'valibot';
import { ExecPlaceError } from '../../../../native/errors.js';
import { show } from '../../../../places/describing.js';
import { checkLength, invalid } from '../../../../places/validation.js';
import {
  ARRANGEMENTS,
  FORMAT,
  MOST_RATES,
  MOST_SIZES,
  ROLES,
  SPAN_KINDS,
  type SweepResult,
  TIMELINE_PLACES,
  VERSION,
} from './result.js';

const text = v.string('a string');
const flag = v.boolean('true or false');
const count = v.message(v.pipe(v.number(), v.safeInteger(), v.minValue(1)), 'an integer of at least 1');
const positive = v.message(v.pipe(v.number(), v.finite(), v.gtValue(0)), 'a number above 0');
const amount = v.message(
  v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER)),
  'a number from 0 to 2⁵³',
);

function oneOf<const Options extends v.PicklistOptions>(options: Options) {
  return v.picklist(options, options.map(show).join(' or '));
}

function arrayOf<Item extends v.GenericSchema>(item: Item) {
  return v.array(item, 'an array');
}

/** Valibot gives a missing field the message of its object, so this takes the message from the field's own schema. */
function objectOf<Fields extends Record<string, v.GenericSchema>>(fields: Fields) {
  return v.object(fields, ({ path }) => {
    const missing = path && fields[path[0].key as string];
    return (missing && v.safeParse(missing, undefined).issues?.[0].message) ?? 'an object';
  });
}

const interval = { startMs: amount, endMs: amount };

const span = objectOf({
  place: oneOf(TIMELINE_PLACES),
  stream: v.nullable(amount),
  kind: oneOf(SPAN_KINDS),
  name: text,
  ...interval,
});

const measured = {
  urgent: objectOf({
    sms: count,
    overloaded: flag,
    p50Ms: amount,
    p99Ms: amount,
    maxMs: amount,
    eventLoopP99Ms: amount,
    latenciesMs: arrayOf(amount),
  }),
  bulk: objectOf({ sms: count, perSecond: amount }),
  tasks: arrayOf(objectOf({ role: oneOf(ROLES), name: text, ms: amount })),
  timeline: objectOf({ requests: arrayOf(objectOf(interval)), spans: arrayOf(span) }),
};

const findings = {
  recommendedSms: v.nullable(count),
  trials: v.pipe(
    arrayOf(objectOf({ arrangement: oneOf(ARRANGEMENTS), ...measured })),
    v.nonEmpty('at least one trial'),
  ),
  preemption: v.exactOptional(
    objectOf({
      arrangement: oneOf(['preemption']),
      ...measured,
      preemptions: amount,
      longestUncuttable: v.nullable(objectOf({ name: text, ms: amount })),
    }),
  ),
  recommendsPreemption: v.exactOptional(flag),
};

const result = objectOf({
  format: oneOf([FORMAT]),
  version: oneOf([VERSION]),
  name: text,
  startedAt: text,
  simulated: flag,
  device: objectOf({ name: text, sms: count, driver: text }),
  settings: objectOf({
    sms: arrayOf(count),
    rate: positive,
    otherRates: v.exactOptional(arrayOf(positive)),
    requests: count,
    p99Ms: v.nullable(positive),
    preemption: v.exactOptional(flag),
  }),
  complete: flag,
  ...findings,
  otherRates: v.exactOptional(arrayOf(objectOf({ rate: positive, ...findings }))),
});

type Mutable<Value> = Value extends object ? { -readonly [Key in keyof Value]: Mutable<Value[Key]> } : Value;

/** Stricter than assignability both ways, which overlooks an optional field that only one side has. */
type IsSame<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

// `SweepResult` is public, so it is declared without valibot. This line compiles only while the schema matches it.
true satisfies IsSame<Mutable<v.InferOutput<typeof result>>, Mutable<SweepResult>>;

export function checkResult(stored: unknown): SweepResult {
  // Format and version come first, so that a foreign or newer file is not reported as a damaged one.
  const { format, version, otherRates } = Object(stored);
  if (format !== FORMAT) throw invalid('The result', `a sweep's, with the format '${FORMAT}'`, stored);
  if (Number.isInteger(version) && version > VERSION) {
    const message = `The result has version ${version}, and this execplace reads ${VERSION}. Update execplace`;
    throw new ExecPlaceError('UNSUPPORTED', message);
  }

  const others: unknown[] = Array.isArray(otherRates) ? otherRates : [];
  checkLength('The result', others.length + 1, MOST_RATES, 'rates');
  for (const found of [stored, ...others]) {
    const { trials } = Object(found);
    if (Array.isArray(trials)) checkLength('The result', trials.length, MOST_SIZES + 2, 'trials');
  }

  const parsed = v.safeParse(result, stored, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [{ path = [], message, input }] = parsed.issues;
  const steps = path.map(({ type, key }) => (type === 'array' ? `[${key}]` : `.${key}`));
  throw invalid(`result${steps.join('')}`, message, input);
}
