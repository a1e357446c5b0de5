import { spawnSync } from 'node:child_process';
import { Scheduler } from 'execplace';
import { registerMetrics } from 'execplace/metrics';
import { Gauge, Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { counter, expectThrow, host, newScheduler, one, until } from '../../support/fixtures.js';
import { add, device } from '../../support/holds.js';

const hasPromtool = spawnSync('promtool', ['--version']).status === 0;

const NAME = 'a "b" \\n\n} 1\nexecplace_forged 1 é';
const ESCAPED = 'a \\"b\\" \\\\n\\n} 1\\nexecplace_forged 1 é';

const linesOf = async (registry, name) =>
  (await registry.metrics()).split('\n').filter((line) => line.startsWith(`execplace_${name}`));

/** A scheduler that has run one task, whose place and label have an awkward name. */
async function registered(registry = new Registry()) {
  const partition = await device.split([16], { names: [NAME] });
  onTestFinished(() => partition.close());
  const scheduler = newScheduler();
  registerMetrics(scheduler, registry, { labels: { model: NAME } });
  await scheduler.on(partition.places[0], { priority: 1 }).launch(add, one, counter(scheduler).readWrite(), 1)
    .done;
  return { scheduler, registry };
}

/** Three requests share a batch of four rows, and a fourth is refused. */
async function runBatch(scheduler) {
  const input = { dtype: 'int32', shape: [1] } as const;
  const batcher = scheduler.batcher({ name: NAME, input, maxBatch: 8 }, (batch) => batch);
  await Promise.allSettled([1, 1, 1, 2].map((length) => batcher.run(new Int32Array(length))));
}

test('each scrape has the figures of its moment, in base units, and names stay text', async () => {
  const { scheduler, registry } = await registered();
  const labels = `model="${ESCAPED}",place="${ESCAPED} (the green context of 16 SMs on device 0)",priority="1"`;
  const { places, devices } = scheduler.stats({ detailed: true });
  expect(places[0].gpuMs).toBeGreaterThan(0);
  expect(await linesOf(registry, '')).toEqual(
    expect.arrayContaining([
      `execplace_tasks_done_total{${labels}} 1`,
      `execplace_tasks_waiting{${labels}} 0`,
      `execplace_gpu_seconds_total{${labels}} ${places[0].gpuMs / 1000}`,
      `execplace_device_memory_held_bytes{model="${ESCAPED}",device="0"} ${devices[0].heldBytes}`,
    ]),
  );
  expect(await linesOf(registry, 'forged')).toEqual([]);
  scheduler.on(host).run([], () => {});
  expect(await linesOf(registry, 'tasks_submitted')).toEqual([
    `execplace_tasks_submitted_total{model="${ESCAPED}"} 2`,
  ]);
});

test("a batcher's sizes, waits, padding, refusals and queue show until its scheduler closes", async () => {
  const { scheduler, registry } = await registered();
  await runBatch(scheduler);
  const input = { dtype: 'int32', shape: [1] } as const;
  const slow = scheduler.batcher({ input, maxBatch: 8, maxDelayMs: 60_000 }, (batch) => batch);
  const waiting = [1, 2].map((value) => slow.run(Int32Array.of(value)));
  const labels = `model="${ESCAPED}",batcher="${ESCAPED}"`;
  expect(await linesOf(registry, 'batch_')).toEqual(
    expect.arrayContaining([
      `execplace_batch_size_bucket{le="2",${labels}} 0`,
      `execplace_batch_size_bucket{le="4",${labels}} 1`,
      `execplace_batch_size_sum{${labels}} 3`,
      `execplace_batch_wait_seconds_count{${labels}} 3`,
      `execplace_batch_padding_rows_total{${labels}} 1`,
      `execplace_batch_refusals_total{${labels},code="INVALID_ARGUMENT"} 1`,
      `execplace_batch_requests_waiting{model="${ESCAPED}",batcher=""} 2`,
    ]),
  );
  await Promise.all([slow.close(), ...waiting]);
  await scheduler.close();
  expect(await linesOf(registry, 'batch_')).toEqual([]);
});

test.skipIf(!hasPromtool)('promtool finds nothing wrong', async () => {
  const { scheduler, registry } = await registered();
  await runBatch(scheduler);
  const input = await registry.metrics();
  for (const [, name] of input.matchAll(/^# HELP (\w+)/gm)) expect(input).toContain(`\n${name}`);
  const outcome = spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' });
  expect(outcome).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('an OpenMetrics registry has the same counters at every scrape', async () => {
  const { registry } = await registered(new Registry(Registry.OPENMETRICS_CONTENT_TYPE));
  await registry.metrics();
  registerMetrics(newScheduler(), registry, { labels: { model: 'other' } });
  expect(await linesOf(registry, 'tasks_submitted_total{')).toHaveLength(2);
});

test('schedulers share a registry under different labels, and a closed one makes way', async () => {
  const registry = new Registry();
  const [a, b, c] = [newScheduler(), newScheduler(), newScheduler()];
  const register = (scheduler, labels) => registerMetrics(scheduler, registry, { labels });
  const series = (...counts) =>
    counts.map(([id, count]) => `execplace_tasks_submitted_total{id="${id}"} ${count}`);
  register(a, { id: 'a' });
  register(b, { id: 'b' });
  a.on(host).run([], () => {});
  expectThrow(() => register(c, { id: 'a' }), 'INVALID_ARGUMENT', /another scheduler with the labels/);
  expectThrow(() => register(c, {}), 'INVALID_ARGUMENT', /have the labels \[ 'id' \]/);
  expectThrow(() => register(a, { id: 'again' }), 'INVALID_ARGUMENT', /this scheduler already/);
  expect(await linesOf(registry, 'tasks_submitted')).toEqual(series(['a', 1], ['b', 0]));

  await Promise.all([a.close(), b.close()]);
  expectThrow(() => register(a, { id: 'a' }), 'CLOSED');
  register(c, { id: 'a' });
  expect(await linesOf(registry, 'tasks_submitted')).toEqual(series(['a', 0]));
  registry.clear();
  register(c, { id: 'c' });
  expect(await linesOf(registry, 'tasks_submitted')).toEqual(series(['c', 0]));
});

test('neither a registry nor the signal of faults keeps a closed scheduler alive', async () => {
  const registry = new Registry();
  const core = await (async () => {
    const scheduler = new Scheduler();
    registerMetrics(scheduler, registry);
    await scheduler.on(device, { signal: scheduler.faultSignal }).run([], () => {}).done;
    await runBatch(scheduler);
    await registry.metrics();
    await scheduler.close();
    return new WeakRef(scheduler.runtime.core);
  })();
  await until(() => {
    gc();
    return core.deref() === undefined;
  });
  expect(await linesOf(registry, 'tasks_done')).toEqual([]);
});

test('bad input is refused, and leaves the registry as it was', () => {
  const [scheduler, registry] = [newScheduler(), new Registry()];
  new Gauge({ name: 'execplace_copies_total', help: 'Taken.', registers: [registry] });
  for (const [args, message] of [
    [[{}, registry], /must be a Scheduler/],
    [[scheduler], /must be a Registry/],
    [[scheduler, registry, { label: {} }], /no option 'label'/],
    [[scheduler, registry, { labels: new Map() }], /an object of strings/],
    [[scheduler, registry, { labels: { 'a"b': '' } }], /letters, digits/],
    [[scheduler, registry, { labels: { __name__: '' } }], /letters, digits/],
    [[scheduler, registry, { labels: { place: '' } }], /none of place, priority, device/],
    [[scheduler, registry, { labels: { id: 1 } }], /label id must be a string/],
    [[scheduler, registry], /another metric named execplace_copies_total/],
  ])
    expectThrow(() => registerMetrics(...args), 'INVALID_ARGUMENT', message);
  expect(registry.getMetricsAsArray()).toHaveLength(1);
});
