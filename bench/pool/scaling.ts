// What more workers gain, and what the pool and the queue cost for each item.
import { ProcessPool } from 'execplace/pool';
import { percentile } from '../../examples/percentile.js';
import { digits, table } from '../report/markdown.js';
import { callAll } from './callers.js';
import { RedisServer } from './redis-server.js';
import type { Wait } from './waiting-job.js';
import { startWorkers } from './workers.js';

const JOB = new URL('waiting-job.js', import.meta.url);
const WAIT_MS = 20;
const CALLERS = 128;
const ROUNDS = 3;

type Pool = ProcessPool<Wait, number>;

/** Items a second: the median of the rounds, after one to warm up. */
async function rateOf(pool: Pool, count: number, callers: number, ms: number): Promise<number> {
  const rates: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const start = performance.now();
    await callAll(count, callers, async (index) => {
      const result = await pool.run({ index, ms });
      if (result !== index) throw new Error(`Item ${index} gave ${result}`);
    });
    rates.push((1000 * count) / (performance.now() - start));
  }
  return percentile(rates.slice(1), 50);
}

async function measure(pool: Pool, processes: number) {
  const limit = await rateOf(pool, 5000, CALLERS, 0);
  const overheadMs = 1000 / (await rateOf(pool, 500, 1, 0));
  return { waiting: await rateOf(pool, 400 * processes, CALLERS, WAIT_MS), overheadMs, limit };
}

async function locally() {
  await using pool: Pool = await ProcessPool.open(JOB, { devices: [0] });
  return await measure(pool, 1);
}

async function throughRedis(count: number) {
  await using redis = await RedisServer.open();
  await using _workers = await startWorkers(count, JOB, redis.url, 'scaling');
  await using pool: Pool = await ProcessPool.open(JOB, { devices: [], redis: redis.url, queue: 'scaling' });
  return await measure(pool, count);
}

export async function scaling(): Promise<string> {
  const [local, one, four] = [await locally(), await throughRedis(1), await throughRedis(4)];
  const header = ['', `items/s that wait ${WAIT_MS} ms`, 'ms for an empty item alone', 'empty items/s'];
  const rows = Object.entries({ 'no Redis': local, 'one worker': one, 'four workers': four }).map(
    ([name, { waiting, overheadMs, limit }]) => [name, ...[waiting, overheadMs, limit].map(digits)],
  );
  return `${table(header, rows)}

Four workers have ${(four.waiting / one.waiting).toFixed(2)}× the rate of one. The target is 3.6×.`;
}
