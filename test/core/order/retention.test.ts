import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { counter, host, newGate, newScheduler } from '../../support/fixtures.js';
import { survivorsOf } from '../../support/growth.js';

const device = ExecPlace.device(0);

/** Runs a body on data of its own too. Gives references to its task, its function, its result and that data. */
async function serve(scheduler, place, access, options) {
  const scope = scheduler.scope(options);
  const [own, result] = [counter(scope), {}];
  const body = () => result;
  const task = scope.on(place).run([access, own.write()], body);
  await scope.close();
  return [task, body, result, own, own.logical].map((object) => new WeakRef(object));
}

async function lend(scheduler, access) {
  const loan = await scheduler.lend(access);
  return () => loan.close();
}

async function runLong(scheduler, access) {
  const [entered, gate] = [newGate(), newGate()];
  scheduler.on(host).run([access], () => entered.open() ?? gate.opened);
  await entered.opened;
  return gate.open;
}

describe.each([
  ['a loan', lend],
  ['a long host body', runLong],
])('while %s has some data', (_, open) => {
  async function survivorsBeside(scheduler, access, request) {
    const close = await open(scheduler, access);
    const references = [];
    for (let index = 0; index < 8; index++) references.push(...(await request(index)));
    return survivorsOf(references).finally(close);
  }

  test.each([host, device])('its finished readers at %s are freed', async (place) => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    expect(await survivorsBeside(scheduler, x.read(), () => serve(scheduler, place, x.read()))).toBe(0);
  });

  test('the finished readers of its tiles, and of the whole, are freed', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler, { shape: [3] });
    const parts = [...x.tiles(3), x];
    const request = (index) => serve(scheduler, host, parts[index % 4].read());
    expect(await survivorsBeside(scheduler, parts[0].read(), request)).toBe(0);
  });

  test('the readers that were aborted behind it are freed', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const request = () => {
      const controller = new AbortController();
      setImmediate(() => controller.abort('client left'));
      return serve(scheduler, device, x.read(), { signal: controller.signal });
    };
    expect(await survivorsBeside(scheduler, x.readWrite(), request)).toBe(0);
  });

  test('a writer that is blocked behind it keeps no reader that has finished', async () => {
    const scheduler = newScheduler();
    const x = counter(scheduler);
    const request = () => {
      const serving = Promise.all([0, 1, 2].map(() => serve(scheduler, host, x.read())));
      scheduler.on(host).run([x.write()], () => {});
      return serving;
    };
    const close = await open(scheduler, x.read());
    expect(await survivorsOf((await request()).flat()).finally(close)).toBe(0);
  });
});

test('a host body that submits the next one does not keep the earlier ones alive', async () => {
  const scheduler = newScheduler();
  const [references, reached, gate] = [[], newGate(), newGate()];
  function submit(left) {
    if (left === 0) return scheduler.on(host).run([], () => reached.open() ?? gate.opened);
    references.push(new WeakRef(scheduler.on(host).run([], () => void submit(left - 1))));
  }
  submit(10);
  await reached.opened;
  expect(await survivorsOf(references).finally(gate.open)).toBe(0);
});
