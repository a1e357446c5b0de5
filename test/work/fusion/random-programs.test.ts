// A round of loops is fused, and then run again and again among disturbances.
import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { host, split, taskTotals } from '../../support/fixtures.js';
import { device } from '../../support/fusion.js';
import { scale, scaled, seed } from '../../support/trials.js';
import {
  ARRAYS,
  BODIES,
  isPoisoned,
  lastingArray,
  lastingScalar,
  modelLoop,
  named,
  OVERTAKING,
  outputOf,
  randomLoop,
  randomRound,
  SCALARS,
  skip,
  VIEWS,
} from './rounds.js';

/** The usual length, one whose sums are a single launch, and one that is not small for 16 SMs. */
const LENGTHS = [600, 200, 17_000];
/** Room for a recording at the usual length, and for four of the longest arrays. */
const TIGHT_LIMIT = 5 * 4 * LENGTHS[2];

const rarely = (arbitrary, usual?) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 3 }, { arbitrary, weight: 1 });
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ...fields });
const lasting = fc.oneof(lastingArray, lastingScalar);
const tenant = fc.constantFrom('plain', 'urgent', 'preemptible', 'partition', 'far');

/** These may come between two rounds, or within one. */
const interruption = fc.oneof(
  kind('host', {
    name: lasting,
    writes: fc.boolean(),
    isGated: fc.boolean(),
    fails: rarely(fc.constant(true)),
  }),
  kind('get', { name: lasting }),
  kind('set', { name: lasting }),
  kind('loop', { loop: randomLoop, tenant }),
  kind('yield'),
  kind('open'),
  kind('abort'),
);

/** These change one loop of a round. */
const change = fc.oneof(
  kind('signal', { isAbortedAtOnce: fc.boolean() }),
  kind('move', { tenant: fc.oneof(tenant, fc.constantFrom('blocked', 'cyclic')) }),
  kind('rename', { role: fc.constantFrom('a', 'b'), name: lastingArray }),
  kind('rename', { role: fc.constantFrom('s', 't'), name: lastingScalar }),
  kind('shorten'),
  kind('useEarly', { tenant }),
  kind('closeLate'),
);

const rounds = kind('rounds', {
  count: fc.constantFrom(1, 1, 2, 5, 40),
  /** Whether the program yields after each. */
  yields: fc.boolean(),
  swaps: fc.boolean(),
  length: fc.constantFrom(LENGTHS[0], LENGTHS[0], ...LENGTHS),
  tenant: rarely(tenant),
  isScoped: rarely(fc.constant(true)),
  /** For the last round. */
  disturbances: fc.array(fc.record({ at: fc.nat(6), what: fc.oneof(interruption, change) }), {
    maxLength: 3,
  }),
});

const step = fc.oneof(
  { arbitrary: rounds, weight: 6 },
  { arbitrary: interruption, weight: 3 },
  kind('launch', { stopAt: fc.nat(15) }),
  kind('reset'),
  kind('wait'),
);

const programsOf = (round) =>
  fc.record({
    round: fc.constant(round),
    /** An altered recording has another first loop, so it loads only some of the round's kernels. */
    recording: fc.constantFrom('once', 'altered', 'times', 'while'),
    home: rarely(tenant, 'plain'),
    kept: fc.subarray([...ARRAYS, 'long', ...SCALARS]),
    options: fc.record({
      replay: fc.constantFrom('auto', 'off'),
      memoryLimit: fc.constantFrom(undefined, TIGHT_LIMIT),
      queueLimit: rarely(fc.integer({ min: 4, max: 40 })),
    }),
    steps: fc.array(step, { minLength: 1, maxLength: 14, size: 'max' }),
  });

const codeOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error.code,
  );

const [TIMES, AT_MOST] = [3, 14];
const overwriting = (loop) =>
  outputOf(loop) === 'b'
    ? { body: 'map', a: 'spare', b: 'output' }
    : { body: 'derive', s: 'minusOne', t: 'output' };
const COUNTDOWN = { body: 'add', names: { s: 'minusOne', t: 'left' }, closes: [] };

/**
 * Runs a program, and notes a check for each thing that it does. Whether an abort came in time is known only afterwards, so the
 * checks then run the model, in program order.
 */
class Trial {
  checks = [];
  gates = [];
  controller = new AbortController();
  salt = 0;

  constructor(scheduler, partition, program) {
    Object.assign(this, { scheduler, partition, program, scope: scheduler.scope() });
    /** For the scheduler and the scope: the codes of the failures since the last wait, and whether the program has seen any. */
    this.failures = new Map([scheduler, this.scope].map((owner) => [owner, { codes: [], isSeen: false }]));
    const scalars = [...SCALARS, 'left', 'minusOne'].map((name) => [name, this.newData([], name)]);
    this.banks = new Map(LENGTHS.map((length) => [length, this.newBank(length, scalars)]));
    this.usual = this.banks.get(LENGTHS[0]);
    this.reset();
    this.write(this.usual.minusOne, () => -1);
  }

  /** Logical data, with the model's elements. */
  newData(shape, name?) {
    const keepOnSkip = this.program.kept.includes(name);
    const data = this.scheduler.data({ dtype: 'uint32', shape, keepOnSkip });
    return { data, keepOnSkip, values: new Float64Array(shape[0] ?? 1) };
  }

  newBank(length, scalars) {
    const long = this.newData([2 * length], 'long');
    const [lower, upper] = long.data.tiles(2);
    const views = Object.entries(VIEWS).map(([name, startFor]) => {
      const [start, end] = [startFor(length), startFor(length) + length];
      const data = { lower, upper }[name] ?? long.data.rows(start, end);
      return [name, { ...long, data, values: long.values.subarray(start, end) }];
    });
    const arrays = [...ARRAYS, 'spare'].map((name) => [name, this.newData([length], name)]);
    return Object.fromEntries([...arrays, ...views, ...scalars, ['long', long]]);
  }

  get wholes() {
    const inBanks = [...this.banks.values()].flatMap((bank) =>
      [...ARRAYS, 'spare', 'long'].map((name) => bank[name]),
    );
    return [...inBanks, ...SCALARS.map((name) => this.usual[name])];
  }

  executor(tenant, owner = this.scheduler, signal?) {
    if (tenant === 'blocked' || tenant === 'cyclic')
      return owner.grid(this.partition, { shares: tenant, signal });
    const place =
      { partition: this.partition[0], far: ExecPlace.device(ExecPlace.deviceCount() - 1) }[tenant] ?? device;
    return owner.on(place, {
      priority: Number(tenant === 'urgent'),
      preemptible: tenant === 'preemptible',
      signal,
    });
  }

  write({ data, values }, valueAt) {
    const contents = Uint32Array.from(values, (_, i) => valueAt(i));
    data.set(contents);
    this.checks.push(() => values.set(contents));
  }

  scramble(operand) {
    const salt = ++this.salt;
    this.write(operand, (i) => salt * 40_503 + i * i);
  }

  read({ data, values }) {
    const reading = data.get().catch((error) => error.code);
    this.checks.push(async () => {
      const result = await reading;
      if (isPoisoned({ values })) {
        expect(result).toBe('DEPENDENCY_FAILED');
        for (const failures of this.failures.values()) failures.isSeen = true;
      } else {
        expect(values.findIndex((value, i) => value !== result[i])).toBe(-1);
      }
    });
  }

  /** Submits a task, once there is room. `model` gets its code of error, and gives the right one. */
  async task(submit, model, owner = this.scheduler) {
    try {
      const task = submit();
      this.checks.push(async () => {
        const code = await codeOf(task.done);
        expect(code).toBe(model(code));
        if (code) this.failures.get(owner).codes.push(code);
      });
    } catch (error) {
      if (error.code !== 'QUEUE_FULL') throw error;
      this.open();
      await this.scheduler.ready();
      await this.task(submit, model, owner);
    }
  }

  /** Makes the loop's temporary, and binds its names. */
  call({ body, names, makes }, bank) {
    const { length } = bank.x.values;
    if (makes) bank[makes] = this.newData(makes.startsWith('b') ? [length] : []);
    const operands = Object.fromEntries(Object.entries(names).map(([role, name]) => [role, bank[name]]));
    return { body, operands, salt: ++this.salt, count: names.a && length };
  }

  submit(executor, { body, operands, salt, count }) {
    const { text, modes } = BODIES[body];
    const args = Object.entries(modes).map(([role, mode]) => [
      role,
      mode === 'reduce' ? operands[role].data.reduce('sum') : operands[role].data[mode](),
    ]);
    return executor.parallelFor(
      count ?? [],
      { ...Object.fromEntries(args), salt: Uint32Array.of(salt) },
      text,
    );
  }

  /** Gives the graph, and the calls that it has. */
  async record(loops, options?) {
    const [bank, executor, calls] = [{ ...this.usual }, this.executor(this.program.home), []];
    const submitAll = () => {
      for (const loop of loops) {
        calls.push(this.call(loop, bank));
        this.submit(executor, calls.at(-1));
        for (const name of loop.closes) bank[name].data.close();
      }
    };
    return { graph: await this.scheduler.record(submitAll, options), calls };
  }

  async run() {
    const { round, recording, steps } = this.program;
    const loops = named(
      recording === 'altered' ? round.with(0, { ...round[0], body: 'stencil', s: 'r' }) : round,
    );
    this.recorded = await this.record(loops);
    if (recording === 'times' || recording === 'while') {
      await this.recorded.graph.close();
      const options =
        recording === 'times' ? { times: TIMES } : { while: this.usual.left.data, atMost: AT_MOST };
      this.recorded = await this.record([...loops, COUNTDOWN], options);
    }
    for (const step of steps) await this[step.kind](step, this.usual);
    await this.wait();
    for (const whole of this.wholes) this.read(whole);
    for (const check of this.checks) await check();
  }

  async round({ tenant = this.program.home, isScoped }, data, disturbances) {
    const owner = isScoped ? this.scope : this.scheduler;
    const round = this.program.round.map((loop) => ({ ...loop }));
    const here = (at) => disturbances.flatMap((each) => (each.at % round.length === at ? each.what : []));
    for (const [at, loop] of round.entries())
      for (const { kind, role, name } of here(at)) if (kind === 'rename') loop[role] = name;

    const [bank, late] = [{ ...data }, []];
    for (const [at, loop] of named(round).entries()) {
      const { signal, move, shorten, useEarly, closeLate } = Object.fromEntries(
        here(at).map((what) => [what.kind, what]),
      );
      const call = this.call(loop, bank);
      const output = call.operands[outputOf(loop)];
      if (useEarly)
        await this.loop({ loop: overwriting(loop), tenant: useEarly.tenant }, { ...bank, output });
      if (shorten && loop.body === 'update') call.count = LENGTHS[1] - 1;
      // A grid's shares would fail one by one if they read their own rows.
      const isGrid = /blocked|cyclic/.test(move?.tenant);
      const mayMove = !isGrid || (call.count && loop.body !== 'update');
      const executor = this.executor(
        (mayMove && move?.tenant) || tenant,
        owner,
        signal && this.controller.signal,
      );
      const model = (code) => {
        const isAborted = signal !== undefined && code === 'ABORTED';
        if (!modelLoop(call, isAborted)) return isAborted ? code : 'DEPENDENCY_FAILED';
      };
      await this.task(() => this.submit(executor, call), model, owner);
      if (signal?.isAbortedAtOnce) this.abort();
      for (const name of loop.closes) closeLate ? late.push(bank[name]) : bank[name].data.close();
      for (const what of here(at)) await this[what.kind]?.(what, bank);
    }
    for (const temporary of late) {
      this.read(temporary);
      temporary.data.close();
    }
  }

  // The steps.

  async rounds(step) {
    const { length, yields, swaps, disturbances } = step;
    const bank = { ...this.banks.get(length) };
    for (let left = length > LENGTHS[0] ? Math.min(step.count, 2) : step.count; left > 0; left--) {
      await this.round(step, bank, left === 1 ? disturbances : []);
      if (swaps) [bank.x, bank.y, bank.p, bank.q] = [bank.y, bank.x, bank.q, bank.p];
      if (yields) await this.yield();
    }
  }

  /** A graph fails as a whole. The outputs of a `while` loop are its inputs too. */
  launch({ stopAt }) {
    const { graph, calls } = this.recorded;
    const { recording } = this.program;
    this.write(this.usual.left, () => stopAt);
    const outputs = calls.map((call) => call.operands[outputOf(call)]);
    const isLasting = (operand) => Object.values(this.usual).includes(operand);
    const model = () => {
      const lacksInput = recording === 'while' && outputs.filter(isLasting).some(isPoisoned);
      if (lacksInput || !structuredClone(calls.map(withoutData)).every((call) => modelLoop(call))) {
        outputs.forEach(skip);
        return 'DEPENDENCY_FAILED';
      }
      const iterations = { times: TIMES, while: Math.min(stopAt, AT_MOST) }[recording] ?? 1;
      for (let iteration = 0; iteration < iterations; iteration++) for (const call of calls) modelLoop(call);
    };
    return this.task(() => graph.launch(), model);
  }

  host({ name, writes, isGated, fails }, bank) {
    const operand = bank[name];
    const gate = isGated && new Promise((open) => this.gates.push(open));
    const body = async ([array]) => {
      await gate;
      if (fails) throw new Error('planned');
      if (writes) array[0] += 1;
    };
    const model = () => {
      if (isPoisoned(operand)) {
        if (writes) skip(operand);
        return 'DEPENDENCY_FAILED';
      }
      if (writes) operand.values.set(fails ? operand.values.map(() => NaN) : [(operand.values[0] + 1) >>> 0]);
      return fails && 'TASK_FAILED';
    };
    const access = writes ? operand.data.readWrite() : operand.data.read();
    return this.task(() => this.scheduler.on(host).run([access], body), model);
  }

  async loop({ loop, tenant }, data) {
    const [[only], bank] = [named([loop]), { ...data }];
    const call = this.call(only, bank);
    const model = () => (modelLoop(call) ? undefined : 'DEPENDENCY_FAILED');
    await this.task(() => this.submit(this.executor(tenant), call), model);
    for (const name of only.closes) bank[name].data.close();
  }

  get({ name }, bank) {
    this.read(bank[name]);
  }

  set({ name }, bank) {
    this.scramble(bank[name]);
  }

  reset() {
    for (const whole of this.wholes) this.scramble(whole);
  }

  yield() {
    return setImmediate();
  }

  open() {
    for (const open of this.gates.splice(0)) open();
  }

  abort() {
    this.controller.abort();
    this.controller = new AbortController();
  }

  /** It reports a failure that nothing else has, and an abort need not count. */
  async wait() {
    this.open();
    for (const [owner, failures] of this.failures) {
      const code = await codeOf(owner.wait());
      this.checks.push(() => {
        const codes = failures.codes.splice(0);
        const mayResolve = failures.isSeen || !codes.includes('TASK_FAILED');
        expect(mayResolve ? [...codes, undefined] : codes).toContain(code);
        failures.isSeen = false;
      });
    }
  }
}

const withoutData = ({ operands, ...call }) => ({
  ...call,
  operands: Object.fromEntries(Object.entries(operands).map(([role, { values }]) => [role, { values }])),
});

/** Each further round costs several compilations. */
const [RANDOM_ROUNDS, PROGRAMS] = scale < 1 ? [0, 12] : [scaled(2), 30];
const ROUNDS = [OVERTAKING, ...fc.sample(randomRound, { seed, numRuns: RANDOM_ROUNDS })];

test.each([...ROUNDS.entries()])(
  'fused round %i gives the values and failures of the sequential program',
  async (at, round) => {
    const partition = await split([16, 'rest']);
    let fusedLive = 0;
    const property = fc.asyncProperty(programsOf(round), async (program) => {
      await using scheduler = new Scheduler(program.options);
      const trial = new Trial(scheduler, partition, program);
      await trial.run().finally(() => trial.open());
      await scheduler.wait().catch(() => {});
      expect(taskTotals(scheduler).waiting).toBe(0);
      if (!program.steps.some(({ kind }) => kind === 'launch')) fusedLive += scheduler.stats().fusedTasks;
    });
    await fc.assert(property, { seed: 1000 * seed + at, numRuns: PROGRAMS });
    // A random round may have no two loops that can be joined.
    if (round === OVERTAKING) expect(fusedLive).toBeGreaterThan(0);
  },
);
