// Random programs that share memory and streams with a neighbour, held against running their steps one by one.
import { DataPlace, ExecPlace, Scheduler } from 'execplace';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { cu, driverPath } from '../../support/driver.js';
import { host, one, openGpuPlaces, stepped } from '../../support/fixtures.js';
import { foreignStream, foreignWords, MEMORY_TYPES, neighbour, step } from '../../support/neighbour.js';
import { hasPackages, importFile } from '../../support/python.js';
import { POISONED, planned, scale, scaled, seed } from '../../support/trials.js';

/** The first slots are adopted, one from each type of memory. */
const SLOTS = MEMORY_TYPES.length + 2;
const STREAMS = 3;

const { places: named, close } = await openGpuPlaces();
afterAll(close);
const places = [host, ...Object.values(named), ExecPlace.device(ExecPlace.deviceCount() - 1)];
const reachable = [DataPlace.device(0), DataPlace.device(0), DataPlace.managed(), DataPlace.host()];

const python = hasPackages('numpy') && (await pythonCopies());

async function pythonCopies() {
  const plain = await importFile(new URL('../../bindings/python/plain.py', import.meta.url));
  await plain.call('open_driver', driverPath);
  await plain.call('execute', 'globals()["assign"] = lambda source, target: numpy.copyto(target, source)');
  return { onGpu: await plain.body('copy'), onHost: await plain.body('assign', { tensors: 'numpy' }) };
}

const slot = fc.nat(SLOTS - 1);
const fields = {
  place: fc.nat(places.length - 1),
  at: fc.nat(reachable.length - 1),
  stream: fc.nat(STREAMS - 1),
  target: slot,
  input: slot,
  salt: fc.nat(1000),
  flag: fc.boolean(),
};
const weighted = (weight, ...kinds) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constantFrom(...kinds), ...fields }),
});
const anyStep = fc.oneof(
  weighted(10, 'launch'),
  weighted(6, 'copy', 'python'),
  weighted(1, 'throw'),
  weighted(8, 'lend to read', 'lend to write'),
  weighted(6, 'get', 'set'),
  weighted(4, 'adopt again', 'hand over'),
  weighted(1, 'startAfter', 'finishInto'),
  weighted(2, 'yield', 'turn', 'wait', 'trim'),
);

/** Poison ends with a close, and leaves the memory undefined. So such data is set before it is adopted again. */
function runSequentially(program) {
  const slots = Array.from({ length: SLOTS }, (_, index) => index);
  const seen = [];
  const steps = program.flatMap((each) => {
    const closes = each.kind === 'adopt again' || each.kind === 'hand over';
    const needed = closes && slots[each.target] === POISONED ? [{ ...each, kind: 'set' }, each] : [each];
    needed.forEach(apply);
    return needed;
  });
  function apply({ kind, target, input, salt }) {
    const after = (value) =>
      slots[target] === POISONED || value === POISONED ? POISONED : stepped(slots[target], value, salt);
    if (kind === 'launch') slots[target] = after(slots[input]);
    if (kind === 'copy' || kind === 'python') slots[target] = slots[input];
    if (kind === 'throw') slots[target] = POISONED;
    if (kind === 'set') slots[target] = salt;
    if (kind === 'lend to write' || (kind === 'hand over' && isOnGpu(target))) slots[target] = after(0);
    if (kind === 'get' || kind === 'lend to read') seen.push(slots[target]);
  }
  return { steps, expected: { seen: [...seen, ...slots], homes: slots.slice(0, MEMORY_TYPES.length) } };
}

const isOnGpu = (index) => index < MEMORY_TYPES.length && MEMORY_TYPES[index] !== 'non-cuda';

function submitBody(executor, isAtHost, { kind, salt }, accesses) {
  if (kind === 'python' && python) return executor.run(accesses, isAtHost ? python.onHost : python.onGpu);
  const onGpu = ([from, to], { stream }) => {
    if (kind === 'throw') throw new Error('planned');
    cu.copyAsync(to.pointer, from.pointer, 4, stream);
  };
  const onHost = async ([from, to]) => {
    if (salt % 2) await new Promise(setImmediate);
    if (kind === 'throw') throw new Error('planned');
    to.set(from);
  };
  return executor.run(accesses, isAtHost ? onHost : onGpu);
}

async function runScheduled(steps, { homes, streams, outputs }) {
  const scheduler = new Scheduler();
  const device = ExecPlace.device(0);
  const adopt = (index, stream) => scheduler.adopt({ ...homes[index].array, stream });
  const slots = Array.from({ length: SLOTS }, (_, index) => {
    const data = homes[index] ? adopt(index) : scheduler.data(new Int32Array(1));
    data.set(Int32Array.of(index));
    return data;
  });
  const get = (data) => data.get().then(([value]) => value, planned);
  const seen = [];
  const loans = [];
  const used = new Map();

  /** The neighbour acts whenever the loan comes, while the program goes on. */
  const lend = ({ target, at, flag }, mode, stream, use) => {
    const where = MEMORY_TYPES[target] === 'non-cuda' && reachable[at].kind === 'host' ? 0 : at;
    // Without a stream, a host block may not be pinned.
    const hasStream = flag || reachable[where].kind === 'host';
    const lending = scheduler.lend(slots[target][mode](reachable[where]), hasStream ? { stream } : {});
    const done = lending.then(async (loan) => {
      if (at % 2) await new Promise(setImmediate);
      const result = use(loan.pointer);
      if (!hasStream) neighbour.finish(stream);
      loan.close();
      return result;
    }, planned);
    loans.push(done);
    return done;
  };

  for (const each of steps) {
    const { kind, target, input, salt } = each;
    const [place, stream] = [places[each.place], streams[each.stream]];
    const executor = scheduler.on(place);
    if (kind === 'launch')
      executor.launch(step, one, slots[target].readWrite(), true, slots[input].read(), salt);
    if (kind === 'throw' || ((kind === 'copy' || kind === 'python') && input !== target))
      submitBody(executor, place === host, each, [slots[input].read(), slots[target].write()]);
    if (kind === 'get') seen.push(get(slots[target]));
    if (kind === 'set') slots[target].set(Int32Array.of(salt));
    if (kind === 'lend to write')
      lend(each, 'readWrite', stream, (pointer) => neighbour.step(stream, pointer, 0, salt));
    if (kind === 'lend to read') {
      const index = seen.length;
      const copyOut = (pointer) => {
        device.activate(() => cu.copyAsync(outputs.array.pointer + BigInt(4 * index), pointer, 4, stream));
        used.set(index, true);
      };
      seen.push(lend(each, 'read', stream, copyOut));
    }
    if (kind === 'adopt again' && homes[target]) {
      slots[target].close();
      slots[target] = adopt(target);
    }
    if (kind === 'hand over' && isOnGpu(target)) {
      slots[target].close();
      await scheduler.finishInto(stream).catch(planned);
      neighbour.step(stream, homes[target].array.pointer, 0, salt);
      if (each.flag) scheduler.startAfter(stream);
      slots[target] = adopt(target, each.flag ? undefined : stream);
    }
    if (kind === 'startAfter') scheduler.startAfter(stream);
    if (kind === 'finishInto') loans.push(scheduler.finishInto(stream).catch(planned));
    if (kind === 'yield') await null;
    if (kind === 'turn') await new Promise(setImmediate);
    if (kind === 'wait') await scheduler.wait().catch(planned);
    if (kind === 'trim') await scheduler.trim();
  }
  seen.push(...slots.map(get));
  await Promise.all(loans);
  await scheduler.close().catch(planned);
  streams.forEach(neighbour.finish);
  const copied = outputs.read();
  const values = (await Promise.all(seen)).map((value, index) => (used.has(index) ? copied[index] : value));
  const finals = values.slice(-SLOTS);
  return {
    seen: values,
    homes: homes.map(({ read }, index) => (finals[index] === POISONED ? POISONED : read()[0])),
  };
}

test.each([
  ['short', 80, { maxLength: 40 }],
  ['long', 4, { minLength: 300, maxLength: 500 }],
])(
  '%s programs that share give their sequential results',
  { timeout: 120_000 * Math.max(scale, 1) },
  async (_, runs, lengths) => {
    const theirs = {
      homes: MEMORY_TYPES.map((type) => foreignWords([0], type)),
      streams: Array.from({ length: STREAMS }, () => foreignStream()),
      outputs: foreignWords(new Array(lengths.maxLength).fill(0)),
    };
    const agrees = fc.asyncProperty(fc.array(anyStep, { ...lengths, size: 'max' }), async (program) => {
      const { steps, expected } = runSequentially(program);
      expect(await runScheduled(steps, theirs)).toEqual(expected);
    });
    await fc.assert(agrees, { seed, numRuns: scaled(runs), endOnFailure: true });
  },
);
