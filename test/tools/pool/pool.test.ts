// A pool whose processes stay healthy.
import { inspect } from 'node:util';
import { ExecPlace, ExecPlaceError } from 'execplace';
import { ProcessPool } from 'execplace/pool';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { scratchFolder } from '../../support/scratch.js';
import { isRunning, JOB, openPool, pidsIn, rejectionOf, until } from './support.js';

describe('with one process', () => {
  let pool: ProcessPool;
  let pid: number;
  beforeAll(async () => {
    pool = await ProcessPool.open(JOB, { devices: [0] });
    ({ pid } = await pool.run({ act: 'describe' }));
  });
  afterAll(() => pool.close());

  async function collect(results) {
    const all = [];
    for await (const result of results) all.push(result);
    return all;
  }

  test('an item is copied at once, and its data and tasks are read back', async () => {
    const array = Float32Array.of(1, 2);
    const running = pool.run({ act: 'readBack', array });
    array.fill(0);
    expect(await running).toEqual({ data: Float32Array.of(1, 2), sum: 7 });
  });

  test("an item's error is its own, and keeps its name, code and causes", async () => {
    const acts = ['throw', 'misuse', 'unsendable', 'chatter'];
    const [own, misuse, unsendable, chatter] = await Promise.all(
      acts.map((act) => rejectionOf(pool.run({ act }))),
    );
    expect(own).toMatchObject({ name: 'OwnError', code: 'E_OWN', message: 'shallow' });
    expect(own.stack).toContain('job.mjs');
    expect(own.cause).toBeInstanceOf(RangeError);
    expect(own.cause.cause).toEqual({ plain: 1n });
    expect(misuse).toBeInstanceOf(ExecPlaceError);
    expect(misuse.code).toBe('INVALID_ARGUMENT');
    expect(unsendable.message).toMatch(/The result must be .* no object of execplace/);
    expect(chatter).toBeUndefined();
    await expect(pool.run(() => {})).rejects.toThrow(/The item must be .* no function/);
    expect(await pool.run({ act: 'describe' })).toMatchObject({ pid });
  });

  test('map keeps the order, and draws only `depth` items ahead', async () => {
    const { at, write } = scratchFolder();
    let drawn = 0;
    function* source() {
      for (; drawn < 20; )
        yield drawn++ === 0 ? { act: 'wait', gate: at('gate') } : { log: at('log'), drawn };
    }
    const results = collect(pool.map(source(), { depth: 6 }));
    await until(() => pidsIn(at('log')).length >= 5);
    await pool.run(0);
    expect(drawn).toBe(6);
    write('gate', '');
    expect((await results).map((result) => result.drawn ?? result)).toEqual([
      pid,
      ...Array.from({ length: 19 }, (_, index) => index + 2),
    ]);
  });

  test('map gives a result while its source waits, and a break closes the source', async () => {
    let isClosed = false;
    const source = new ReadableStream({
      start: (controller) => controller.enqueue(null),
      cancel: () => {
        isClosed = true;
      },
    });
    for await (const result of pool.map(source)) {
      expect(result).toBeNull();
      break;
    }
    expect(isClosed).toBe(true);
  });

  test('map throws in turn, unless onError skips the item', async () => {
    const items = [1, { act: 'throw' }, 3];
    const results = pool.map(items);
    expect(await results.next()).toEqual({ done: false, value: 1 });
    await expect(results.next()).rejects.toThrow('shallow');

    const skipped = [];
    async function* failing() {
      yield* items;
      throw new Error('no more');
    }
    const skipping = pool.map(failing(), {
      onError: (error, ...rest) => skipped.push([error.code, ...rest]),
    });
    expect([(await skipping.next()).value, (await skipping.next()).value]).toEqual([1, 3]);
    await expect(skipping.next()).rejects.toThrow('no more');
    expect(skipped).toEqual([['E_OWN', items[1], 1]]);
    expect(() => pool.map(7)).toThrow(/must be an iterable/);
    expect(() => pool.map([], { depth: 0 })).toThrow(/depth must be/);
  });
});

test('each device has a process, and close waits for the items and the processes', async () => {
  const { at, write } = scratchFolder();
  const pool = await openPool({ devices: undefined, depth: 1 });
  const devices = ExecPlace.deviceCount();
  const items = Array.from({ length: devices + 1 }, () => pool.run({ act: 'wait', gate: at('gate') }));
  const closing = pool.close();
  await expect(pool.run(0)).rejects.toMatchObject({ code: 'CLOSED' });
  write('gate', '');
  await closing;
  const pids = [...new Set(await Promise.all(items))];
  expect(pids.map(isRunning)).toEqual(Array(devices).fill(false));
});

const SECRET_URL = 'redis://:hunter2@127.0.0.1:0';

test.each([
  [['absent.mjs'], /The job module is no file: .*absent.mjs/],
  [[7], /The job module must be a path/],
  [[JOB, { device: 0 }], /no option 'device'/],
  [[JOB, { devices: [0, 0] }], /different ordinals/],
  [[JOB, { devices: [-1] }], /Each of devices/],
  [[JOB, { devices: [] }], /no devices needs the option redis/],
  [[JOB, { queue: 'q' }], /queue needs the option redis/],
  [[JOB, { timeoutMs: 2 ** 31 }], /timeoutMs must be/],
  [[JOB, { standby: 1 }], /standby must be/],
  [[JOB, { redis: SECRET_URL }], /queue must be a name/],
  [[JOB, { redis: SECRET_URL, queue: SECRET_URL }], /queue must be a name/],
  [[JOB, { redis: 'redis://', queue: 'q' }], /and a host/],
  [[JOB, { redis: ':hunter2@127.0.0.1:0', queue: 'q' }], /the scheme redis or rediss/],
  [[JOB, { redis: 'redis://127.0.0.1:0?password=hunter2', queue: 'q' }], /must end with/],
  [[JOB, { redis: 'redis://:hunter2%@127.0.0.1:0', queue: 'q' }], /percent-encoded/],
  [[JOB, SECRET_URL], /must be an object/],
  [[{ redis: SECRET_URL }], /must be a path/],
  [[SECRET_URL], /is no file/],
])('bad arguments are refused, and no password is shown: %#', async (args, message) => {
  const error = await rejectionOf(ProcessPool.open(...args));
  expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message: expect.stringMatching(message) });
  expect(inspect(error)).not.toContain('hunter2');
});
