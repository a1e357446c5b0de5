// Random loops give the same bits fused as apart. A GPU compiles them faster, and could round them otherwise, so it gets more.
import { ExecPlace, Scheduler } from 'execplace';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSimulated } from '../../support/driver.js';
import { scaled, seed } from '../../support/trials.js';

const SHAPES = isSimulated
  ? [[700], [23, 31]]
  : [[700], [23, 31], [70_001], [300, 301], [6_000_001], [2100, 2101]];
const PREAMBLE = '__device__ float bend(float v) { return v * v * 0.3f + v; }';
const [ARRAYS, SCALARS] = [4, 2];

/** `A` and `B` stand for the own elements of two inputs, `N` for an element of `b` that is not, and `Y` for the output's. */
const leaf = fc.constantFrom('A', 'A', 'A', 'B', 'B', 's', 'c', '0.7f', '1.3f', '(i * 1e-3f)');
const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3, depthSize: 'large' },
    leaf,
    ...['*', '*', '+', '+', '-'].map((sign) =>
      fc.tuple(tie('expression'), tie('expression')).map(([a, b]) => `(${a} ${sign} ${b})`),
    ),
    tie('expression').map((a) => `fmax(${a}, -2.f)`),
  ),
}));

const forms = fc.constantFrom(
  (e) => `Y = ${e};`,
  (e, f) => `Y = ${e} * ${f};`,
  (e) => `Y = A + ${e};`,
  (e, f) => `Y = A * B + ${e} * ${f};`,
  (e, f) => `Y = ${e}; if (A > 0.1f) return; Y += ${f};`,
  (e, f) => `if (B < 0) Y = s * s + ${e}; else Y = ${f};`,
  (e, f) => `const auto p = ${e} * A; Y = p + (B > 0 ? ${f} : 0);`,
  (e) => `Y = __expf(A) * rsqrtf(fabsf(B) + 1) + sinf(${e});`,
  () => 'Y = 0.37f;',
  (e) => `Y = bend(${e});`,
  (e) => `Y = ${e} + N;`,
  (e, f) => `Y = ${e}; total += Y * ${f} * 1e-6f;`,
  (e) => `Y = A; total += ${e} * 1e-6f;`,
);
const scalarBodies = fc.constantFrom('t = s * c + 0.1f;', 't = s * s;', 't = t * 0.3f + s * c;');

const stage = fc.record({
  body: fc.tuple(forms, expression, expression).map(([form, e, f]) => form(e, f)),
  scalarBody: fc.option(scalarBodies, { freq: 2 }),
  b: fc.nat(ARRAYS - 1),
  scalar: fc.nat(SCALARS - 1),
  /** Undefined for a temporary. */
  output: fc.option(fc.nat(ARRAYS - 1), { freq: 2, nil: undefined }),
});
const program = fc.record({
  shape: fc.constantFrom(...SHAPES),
  dtype: fc.constantFrom('float32', 'float32', 'float64', 'float16'),
  preemptible: fc.boolean(),
  stages: fc.array(stage, { minLength: 3, maxLength: isSimulated ? 4 : 7, size: 'max' }),
});

/** Each stage reads the output of the one before as `a`. */
function submit(scheduler, { shape, dtype, preemptible, stages }, arrays, scalars) {
  const gpu = scheduler.on(ExecPlace.device(0), { preemptible });
  const own = shape.length === 1 ? '[i]' : '(i, j)';
  let a = arrays[0];
  for (const [at, { body, scalarBody, b, scalar, output }] of stages.entries()) {
    const [s, total, c] = [scalars[scalar].read(), scalars[1 - scalar], Float32Array.of(0.11 * at)];
    const isKept = output !== undefined || at === stages.length - 1;
    const free = arrays.filter((data) => data !== a && data !== arrays[b]);
    const y = isKept ? free[(output ?? 0) % free.length] : scheduler.data({ dtype, shape });
    const args = { a: a.read(), b: arrays[b].read(), y: y.write(), s, c };
    if (body.includes('total')) args.total = total.reduce('sum');
    const text = body.replace(/[ABY]/g, (name) => name.toLowerCase() + own);
    gpu.parallelFor(shape, args, text.replace('N', 'b[i / 2]'), {
      preamble: body.includes('bend') ? PREAMBLE : '',
    });
    if (!arrays.includes(a)) a.close();
    a = y;
    if (scalarBody && at % 2)
      gpu.parallelFor([], { s: total.read(), t: scalars[scalar].readWrite(), c }, scalarBody);
  }
}

/** The bytes of all the data, after a recorded round and after a plain one, and how many tasks of each were fused. */
async function outcomeOf(given, fuse) {
  await using scheduler = new Scheduler({ fuse });
  const { shape, dtype } = given;
  const arrays = Array.from({ length: ARRAYS }, () => scheduler.data({ dtype, shape }));
  const scalars = Array.from({ length: SCALARS }, () =>
    scheduler.data({ dtype: dtype === 'float64' ? dtype : 'float32', shape: [] }),
  );
  const reset = () => {
    const count = shape.reduce((a, b) => a * b);
    for (const [salt, x] of arrays.entries()) {
      const body = 'x[i] = (i * 2654435761ll + salt * 40503) % 20011 / 10005.f - 1;';
      scheduler.on(ExecPlace.device(0)).parallelFor(count, { x: x.write(), salt: BigInt(salt) }, body);
    }
    for (const [at, x] of scalars.entries())
      x.set(dtype === 'float64' ? Float64Array.of(0.3 + at) : Float32Array.of(0.3 + at));
    return scheduler.wait();
  };
  const results = [];
  const fused = [];
  const round = () => submit(scheduler, given, arrays, scalars);
  await using graph = await scheduler.record(round);
  for (const run of [() => graph.launch(), round]) {
    await reset();
    const before = scheduler.stats().fusedTasks;
    run();
    for (const data of [...arrays, ...scalars]) results.push(Buffer.from((await data.get()).buffer));
    fused.push(scheduler.stats().fusedTasks - before);
  }
  return { results, fused };
}

test('random loops give the same bits with fusion as without', { timeout: 600_000 }, async () => {
  const fused = [0, 0];
  const property = fc.asyncProperty(program, async (given) => {
    const [ours, apart] = await Promise.all([outcomeOf(given, true), outcomeOf(given, false)]);
    expect(ours.results.map((bytes, at) => bytes.equals(apart.results[at]))).not.toContain(false);
    expect(apart.fused).toEqual([0, 0]);
    for (const way of [0, 1]) fused[way] += ours.fused[way];
  });
  await fc.assert(property, { seed, numRuns: scaled(isSimulated ? 6 : 100), endOnFailure: true });
  expect(Math.min(...fused)).toBeGreaterThan(0);
});
