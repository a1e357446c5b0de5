// Loops that fuse. The tests share a few bodies, since each fused kernel is a compilation.
import { setImmediate } from 'node:timers/promises';
import { ExecPlace } from 'execplace';

export const N = 600;
export const device = ExecPlace.device(0);
export const [DOUBLE, INCREMENT, SQUARE] = ['b[i] = 2 * a[i];', 'b[i] = a[i] + 1;', 'b[i] = a[i] * a[i];'];

export const vector = (scheduler, fill?) => scheduler.data({ dtype: 'int32', shape: [N], fill });
export const map = (gpu, a, b, body) => gpu.parallelFor(a.shape, { a: a.read(), b: b.write() }, body);
export const distinct = async (data) => [...new Set(await data.get())];

/** y = (2 x + 1)², through two temporaries. Gives the three tasks. */
export function chain(scheduler, x, y, executors = [scheduler.on(device)]) {
  const [first, second = first, third = first] = executors;
  const [t, u] = [x, x].map(({ shape }) => scheduler.data({ dtype: 'int32', shape }));
  const tasks = [map(first, x, t, DOUBLE), map(second, t, u, INCREMENT)];
  t.close();
  tasks.push(map(third, u, y, SQUARE));
  u.close();
  return tasks;
}

/** How many of the tasks that `round` submits are fused. */
export async function fusedBy(scheduler, round) {
  const before = scheduler.stats().fusedTasks;
  await round();
  await scheduler.wait();
  return scheduler.stats().fusedTasks - before;
}

/** A recording loads the fused kernels at once, and later rounds use them too. */
export async function prepare(scheduler, round) {
  await (await scheduler.record(() => void round())).close();
}

export async function untilFused(scheduler, round) {
  for (const end = Date.now() + 40_000; Date.now() < end; await setImmediate()) {
    if ((await fusedBy(scheduler, round)) > 0) return;
  }
  throw new Error('No round was fused');
}
