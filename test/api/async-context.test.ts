import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { describe, expect, test } from 'vitest';
import { cu } from '../support/driver.js';
import { counter, host, newGate, newScheduler, split } from '../support/fixtures.js';
import { range } from '../support/pipelines.js';

const device = ExecPlace.device(0);
const storage = new AsyncLocalStorage();
const store = () => storage.getStore();
/** The last request has no store, and must see none. */
const requests = [...range(7), undefined];
const inEachRequest = (action) => Promise.all(requests.map((request) => storage.run(request, action)));

describe.each([
  ['the host', () => host],
  ['a GPU', () => device],
  ['a choice of places', () => split([16, 'rest'])],
])('a body at %s', (_, where) => {
  test("sees its submitter's store", async () => {
    const places = await where();
    const executor = newScheduler().on(places);
    expect(await inEachRequest(() => executor.run([], store).done)).toEqual(requests);
  });

  test("sees its submitter's store when another request has blocked it", async () => {
    const places = await where();
    const scheduler = newScheduler();
    const [x, gate] = [counter(scheduler), newGate()];
    storage.run('blocker', () => scheduler.on(host).run([x.write()], () => gate.opened));
    const seen = inEachRequest(() => scheduler.on(places).run([x.readWrite()], store).done);
    await setImmediate();
    gate.open();
    expect(await seen).toEqual(requests);
  });
});

test('a host body that has waited for a slot keeps its store across awaits', async () => {
  const cpu = newScheduler({ hostConcurrency: 1 }).on(host);
  expect(await inEachRequest(() => cpu.run([], () => setImmediate().then(store)).done)).toEqual(requests);
});

test('a recorded body sees the store in which it was submitted', async () => {
  const scheduler = newScheduler();
  const [x, seen] = [counter(scheduler), []];
  const body = ([view], { stream }) => {
    seen.push(store());
    cu.setAsync(view.pointer, 1, 1, stream);
  };
  const submit = () => {
    for (const request of requests) storage.run(request, () => scheduler.on(device).run([x.write()], body));
  };
  const graph = await storage.run('recorder', () => scheduler.record(submit));
  await storage.run('launcher', () => graph.launch().done);
  expect(seen).toEqual(requests);
});

test("a pipeline's source and callbacks see the store of its maker, not its consumer's", async () => {
  const scheduler = newScheduler();
  const seen = new Set();
  const note = (what) => void seen.add(`${what}: ${store()}`);
  function* source() {
    try {
      for (let item = 0; ; item++) yield note('source') ?? item;
    } finally {
      note('return');
    }
  }
  const callback = (item, scope) => {
    note('callback');
    if (item === 1) throw new Error('bad item');
    return scope.on(host).run([], () => note('body') ?? item);
  };
  const onError = () => note('onError');
  const pipeline = storage.run('maker', () => scheduler.pipeline(source(), callback, { depth: 2, onError }));
  await storage.run('consumer', async () => {
    for await (const item of pipeline) {
      note('loop');
      if (item === 5) break;
    }
  });
  const inMaker = ['source', 'callback', 'body', 'onError', 'return'].map((what) => `${what}: maker`);
  expect(seen).toEqual(new Set([...inMaker, 'loop: consumer']));
});

test('an allocator sees the store in which the scheduler was made', async () => {
  const seen = new Set();
  const allocator = {
    allocate: (bytes) => seen.add(`allocate: ${store()}`) && cu.allocate(bytes),
    free: (address) => void (seen.add(`free: ${store()}`) && cu.free(address)),
  };
  const scheduler = storage.run('maker', () => new Scheduler({ allocator }));
  await inEachRequest(() => scheduler.on(device).run([counter(scheduler).write()], () => {}).done);
  await storage.run('closer', () => scheduler.close());
  expect([...seen]).toEqual(['allocate: maker', 'free: maker']);
});
