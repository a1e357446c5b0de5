import { registerMetrics } from 'execplace/metrics';
import { Registry } from 'prom-client';
import type { Run } from './rounds.js';

/**
 * The same run with its metrics on, and a scrape in each round while tasks are in flight. A timer would also fire within
 * the rounds of the run that this one is compared with.
 */
export function withScrapes(run: Run): Run {
  const registry = new Registry();
  registerMetrics(run.scheduler, registry);
  const sumOf = async (name: string) => {
    const { values = [] } = (await registry.getSingleMetric(name)?.get()) ?? {};
    return values.reduce((sum, { value }) => sum + value, 0);
  };
  return {
    ...run,
    round: () => Promise.all([run.round(), registry.metrics()]),
    async finish() {
      const { tasks } = run.scheduler.stats();
      const done = await sumOf('execplace_tasks_done_total');
      if (done !== tasks) throw new Error(`The metrics show ${done} of ${tasks} tasks as done.`);
      if ((await sumOf('execplace_gpu_seconds_total')) === 0) throw new Error('No GPU time was sampled.');
      return run.finish();
    },
  };
}
