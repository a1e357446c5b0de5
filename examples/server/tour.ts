// A client that tries each thing that the server does, and checks the answers.
import { request } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { check, isSimulated } from '../gpu-example.js';
import { SLICE } from './factors.js';
import { type HealthReport, LIMITS, type Route } from './routes.js';

/** Primes take the longest. */
const PRIME = isSimulated ? 1_000_003 : 4_294_967_291;
const PATIENCE_MS = 10_000;

export async function tour(url: string): Promise<void> {
  await Promise.all([factorize(url, 'urgent', 300), factorize(url, 'batch', 3 * SLICE + 1)]);
  await expectRefusal(await post(url, 'urgent', new Uint8Array(5)), 400);
  await expectRefusal(await post(url, 'urgent', new Uint32Array(LIMITS.urgent.numbers + 1)), 413);
  await overload(url);
  await walkAway(url);
  await scrape(url);
}

async function scrape(url: string): Promise<void> {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  const [rows, batches] = ['sum', 'count'].map((part) =>
    Number(metrics.match(`execplace_batch_size_${part}{batcher="urgent"} (.*)`)?.[1]),
  ) as [number, number];
  check(rows > batches, '/metrics does not show that any rows shared a batch.');
  console.log(`/metrics shows ${rows} urgent rows in ${batches} batches`);
}

async function factorize(url: string, route: Route, count: number): Promise<void> {
  const numbers = Uint32Array.from({ length: count }, (_, index) => 1_000_000 + index);
  const response = await post(url, route, numbers);
  check(response.ok, `/${route} answered with ${response.status}.`);
  const factors = new Uint32Array(await response.arrayBuffer());
  check(factors.join() === numbers.map(leastFactor).join(), `The factors from /${route} are wrong.`);
  console.log(`200 /${route} gave the right factors of ${count} numbers`);
}

/** Uploads that never end fill the batch route, however quick the GPU is. */
async function overload(url: string): Promise<void> {
  const stalled = Array.from({ length: LIMITS.batch.requests }, () => startBatch(url, 4));
  try {
    for (const upload of stalled) upload.flushHeaders();
    await until(url, 'fill up', ({ underWay }) => underWay.batch === stalled.length);
    await expectRefusal(await post(url, 'batch', Uint32Array.of(91)), 503);
    await factorize(url, 'urgent', 10);
  } finally {
    for (const upload of stalled) upload.destroy();
  }
}

async function walkAway(url: string): Promise<void> {
  const before = await until(url, 'drop the stalled uploads', ({ underWay }) => underWay.batch === 0);
  const numbers = new Uint32Array(LIMITS.batch.numbers).fill(PRIME);
  const client = startBatch(url, numbers.byteLength).end(new Uint8Array(numbers.buffer));
  await until(url, 'start the batch', ({ tasks }) => tasks > before.tasks);
  client.destroy();

  const after = await until(url, 'end the batch', ({ underWay }) => underWay.batch === 0);
  const [submitted, slices] = [after.tasks - before.tasks, numbers.length / SLICE];
  check(submitted < slices, 'The whole batch ran, though its client had gone.');
  console.log(`A client went away, and its batch stopped after ${submitted} of ${slices} slices`);
}

function post(url: string, route: Route, body: Uint8Array | Uint32Array) {
  return fetch(`${url}/${route}`, { method: 'POST', body });
}

/** For a client that will hang up, which it hears of as an error. */
function startBatch(url: string, bytes: number) {
  return request(`${url}/batch`, { method: 'POST', headers: { 'content-length': bytes } }).on(
    'error',
    () => {},
  );
}

async function expectRefusal(response: Response, status: number): Promise<void> {
  check(response.status === status, `The server answered with ${response.status} in place of ${status}.`);
  console.log(`${status} ${await response.text()}`);
}

async function until(url: string, what: string, holds: (health: HealthReport) => boolean) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(1)) {
    const health = (await (await fetch(`${url}/health`)).json()) as HealthReport;
    if (holds(health)) return health;
  }
  throw new Error(`The server did not ${what} within ${PATIENCE_MS} ms.`);
}

function leastFactor(number: number): number {
  for (let divisor = 2; divisor * divisor <= number; divisor++) if (number % divisor === 0) return divisor;
  return number;
}
