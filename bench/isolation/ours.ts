import { ExecPlace, type GpuPlace, Scheduler } from 'execplace';
import { Arrivals } from '../../src/tools/lab/arrivals.js';
import { Bulk } from './bulk.js';
import { compileKernels, type Kernels } from './kernels.js';
import { type Neighbour, type Outcome, type Trial, URGENT_SMS } from './trials.js';
import { Urgent } from './urgent.js';

/** As the raw peer's: long enough to fill the caches and to build the graphs. */
const WARM_UP_MS = 200;

const after =
  (ms: number, end = performance.now() + ms) =>
  () =>
    performance.now() > end;

interface Setting {
  readonly places: readonly [urgent: GpuPlace, bulk: GpuPlace];
  readonly kernels: Kernels;
  readonly arrivals: Arrivals;
}

export async function withSetting<Result>(use: (setting: Setting) => Promise<Result>): Promise<Result> {
  await using partition = await ExecPlace.device(0).split([URGENT_SMS, 'rest']);
  await using arrivals = await Arrivals.start();
  return await use({ places: partition.places, kernels: await compileKernels(), arrivals });
}

/** With replay on, every neighbour that repeats would be a neighbour of graphs. */
const schedulerFor = (neighbour: Neighbour | undefined) =>
  new Scheduler({ replay: neighbour?.kind === 'chains' && !neighbour.isReplayed ? 'off' : 'auto' });

async function warmBulk(scheduler: Scheduler, { places, kernels }: Setting, work: Neighbour): Promise<Bulk> {
  const bulk = new Bulk(scheduler, places[1], kernels, work);
  await bulk.runUntil(after(WARM_UP_MS));
  return bulk;
}

/** The neighbour's tasks per second on its SMs, as the device's only user. */
export async function runAlone(setting: Setting, neighbour: Neighbour, ms: number): Promise<number> {
  await using scheduler = schedulerFor(neighbour);
  const bulk = await warmBulk(scheduler, setting, neighbour);
  const tasksPerSecond = await bulk.runUntil(after(ms));
  await bulk.verify();
  return tasksPerSecond;
}

export async function runTogether(
  setting: Setting,
  { request, neighbour }: Trial,
  requests: number,
  warmUpRequests: number,
): Promise<Outcome & { replayedShare: number }> {
  await using scheduler = schedulerFor(neighbour);
  const urgent = new Urgent(scheduler, setting.places[0], setting.kernels, request);
  await urgent.warmUp(warmUpRequests);
  const bulk = neighbour && (await warmBulk(scheduler, setting, neighbour));

  const before = scheduler.stats();
  let isOver = false;
  const [tasksPerSecond = 0, seconds] = await Promise.all([
    bulk?.runUntil(() => isOver),
    urgent.serve(setting.arrivals, requests).finally(() => {
      isOver = true;
    }),
  ]);
  const { tasks, replayedTasks } = scheduler.stats();
  await Promise.all([urgent.verify(), bulk?.verify()]);
  return {
    seconds,
    tasksPerSecond,
    replayedShare: (replayedTasks - before.replayedTasks) / (tasks - before.tasks),
  };
}
