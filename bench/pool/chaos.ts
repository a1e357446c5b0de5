// Whether every item gets its right result while workers, their children and Redis are killed.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ProcessPool } from 'execplace/pool';
import { grouped } from '../report/markdown.js';
import { callAll } from './callers.js';
import type { Doubled } from './kernel-job.js';
import { PERSISTENT, RedisServer } from './redis-server.js';
import { startWorkers, type Worker } from './workers.js';

const ITEMS = 10_000;
const WORKERS = 3;
const CALLERS = 256;
/** On average. Kills follow the results and not the clock, so a fast machine gets as many as a slow one. */
const RESULTS_PER_KILL = 250;
const OUTAGE_MS = 1000;
/** With no result for this long, the rest count as lost. A dead worker's items come back within about 15 s. */
const LOST_AFTER_MS = 60_000;

export async function chaos(): Promise<string> {
  const job = new URL('kernel-job.js', import.meta.url);
  await using redis = await RedisServer.open(PERSISTENT);
  await using workers = await startWorkers(WORKERS, job, redis.url, 'chaos');
  const pool = await ProcessPool.open<number, Doubled>(job, {
    devices: [],
    redis: redis.url,
    queue: 'chaos',
  });

  const kills = { workers: 0, children: 0 };
  const restartAt = randomInt(ITEMS / 4, (3 * ITEMS) / 4);
  const problems: string[] = [];
  let results = 0;

  async function disturb(): Promise<void> {
    if (results === restartAt) {
      await redis.kill();
      await sleep(OUTAGE_MS);
      await redis.start();
    } else if (randomInt(RESULTS_PER_KILL) === 0) {
      const worker = workers.all[randomInt(WORKERS)] as Worker;
      if (randomInt(2) === 0) kills.workers += Number(worker.kill());
      else kills.children += Number(worker.killChild());
    }
  }

  const start = performance.now();
  const watchdog = setTimeout(() => {
    problems.push(`${ITEMS - results} items were lost`);
    // A pool closes without its results once Redis has gone.
    void redis.kill().then(() => pool.close());
  }, LOST_AFTER_MS);
  await callAll(ITEMS, CALLERS, async (index) => {
    const outcome = await pool.run(index).then(({ x }) => x[0], String);
    if (outcome !== 2 * index) problems.push(`Item ${index} gave ${outcome}`);
    results++;
    watchdog.refresh();
    if (problems.length === 0) await disturb();
  }).finally(() => clearTimeout(watchdog));
  await pool.close();
  if (problems.length > 0) throw new Error(problems.slice(0, 5).join('\n'));

  return `${grouped(ITEMS)} items on ${WORKERS} workers in ${((performance.now() - start) / 1000).toFixed(0)} s: none lost, none wrong.
SIGKILL ended ${kills.workers} workers, ${kills.children} of their children, and Redis (${PERSISTENT.join(' ')}) after ${grouped(restartAt)} results.`;
}
