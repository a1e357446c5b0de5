// Random rounds of integer loops, and their sequential model. The bodies are few, since each kernel is a compilation.
import fc from 'fast-check';

/**
 * `a` and `b` are arrays, and `s` and `t` scalars. The model has a number for each element, which is NaN if that is poisoned.
 * A step of it gives the output's new element.
 */
export const BODIES = {
  map: {
    text: 'b[i] = 3 * a[i] + salt;',
    modes: { a: 'read', b: 'write' },
    step: ({ a }, i, salt) => 3 * a[i] + salt,
  },
  update: {
    text: 'b[i] = 31 * b[i] + a[i] + s;',
    modes: { a: 'read', s: 'read', b: 'readWrite' },
    step: ({ a, b, s }, i) => 31 * b[i] + a[i] + s[0],
  },
  stencil: {
    text: 'b[i] = s + a[i] + 5 * a[(i + 1) % a.extent(0)];',
    modes: { a: 'read', s: 'read', b: 'write' },
    step: ({ a, s }, i) => s[0] + a[i] + 5 * a[(i + 1) % a.length],
  },
  sum: {
    text: 't += a[i];',
    modes: { a: 'read', t: 'reduce' },
    step: ({ a }) => a.reduce((sum, value) => sum + value),
  },
  derive: {
    text: 't = 7 * s + salt;',
    modes: { s: 'read', t: 'write' },
    step: ({ s }, _, salt) => 7 * s[0] + salt,
  },
  add: { text: 't += s;', modes: { s: 'read', t: 'readWrite' }, step: ({ s, t }) => t[0] + s[0] },
};

export const ARRAYS = ['x', 'y', 'z'];
/** Each view's first element in `long`, which is twice as long as an array. `lower` and `upper` are its tiles. */
export const VIEWS = { head: () => 0, shifted: () => 1, lower: () => 0, upper: (length) => length };
export const SCALARS = ['p', 'q', 'r'];

export const lastingArray = fc.constantFrom(...ARRAYS, ...ARRAYS, ...Object.keys(VIEWS));
export const lastingScalar = fc.constantFrom(...SCALARS);

/** `latest` is the output of the latest loop that had such an output, and `new` is a temporary. */
export const randomLoop = fc.record({
  body: fc.constantFrom('map', 'map', 'update', 'update', 'stencil', 'sum', 'derive', 'add'),
  a: fc.oneof(fc.constant('latest'), lastingArray),
  b: fc.oneof(fc.constant('new'), lastingArray),
  s: fc.oneof(fc.constant('latest'), lastingScalar),
  t: fc.oneof(fc.constant('new'), lastingScalar, lastingScalar),
});

export const randomRound = fc.array(randomLoop, { minLength: 4, maxLength: 7, size: 'max' });

/** Chance seldom gives this: the third loop overtakes the second, whose fused kernel then needs its result. */
export const OVERTAKING = [
  { body: 'map', a: 'x', b: 'new' },
  { body: 'derive', s: 'p', t: 'new' },
  { body: 'update', a: 'latest', s: 'q', b: 'y' },
  { body: 'stencil', a: 'y', s: 'latest', b: 'lower' },
  { body: 'sum', a: 'lower', t: 'p' },
];

export const outputOf = ({ body }) => ('b' in BODIES[body].modes ? 'b' : 't');
export const isTemporary = (name) => /\d/.test(name);

/**
 * Names the data of each loop, so that no loop writes its own input. A loop's `makes` is its temporary, and `closes` has those
 * that no later loop uses.
 */
export function named(round) {
  const latest = { a: 'x', s: 'p' };
  const loops = round.map((loop, at) => {
    const { modes } = BODIES[loop.body];
    const output = outputOf(loop);
    const input = output === 'b' ? 'a' : 's';
    const names = Object.fromEntries(
      Object.keys(modes).map((role) => [role, loop[role] === 'latest' ? latest[role] : loop[role]]),
    );
    const makes = names[output] === 'new' && modes[output] !== 'readWrite' ? output + at : undefined;
    if (names[output] === 'new') names[output] = makes ?? latest[input];
    if (names[input] === names[output] || (names.a in VIEWS && names.b in VIEWS))
      names[input] = (output === 'b' ? ARRAYS : SCALARS).find((name) => name !== names[output]);
    latest[input] = names[output];
    return { body: loop.body, names, makes, closes: [] };
  });
  for (const { makes } of loops.filter(({ makes }) => makes))
    loops.findLast(({ names }) => Object.values(names).includes(makes)).closes.push(makes);
  return loops;
}

export const isPoisoned = ({ values }) => values.some(Number.isNaN);

/** What a task that never starts does to an output. */
export function skip({ values, keepOnSkip }) {
  if (!keepOnSkip) values.fill(NaN);
}

/** Runs a loop on the model's data, which is by role. Returns false if it is skipped. */
export function modelLoop({ body, operands, salt, count }, isAborted = false) {
  const { modes, step } = BODIES[body];
  const output = operands[outputOf({ body })];
  if (
    isAborted ||
    Object.keys(modes).some((role) => /^read/.test(modes[role]) && isPoisoned(operands[role]))
  ) {
    skip(output);
    return false;
  }
  const values = Object.fromEntries(Object.entries(operands).map(([role, { values }]) => [role, values]));
  for (let i = 0; i < Math.min(count ?? 1, output.values.length); i++)
    output.values[i] = step(values, i, salt) >>> 0;
  return true;
}
