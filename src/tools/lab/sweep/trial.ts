// Runs one trial: creates the places of one arrangement, measures both roles there, and closes the places.
import { setTimeout } from 'node:timers/promises';
import type { GpuPlace, Partition } from '../../../../places/place.js';
import { Scheduler } from '../../../api/scheduler.js';
import { startTrace } from '../../trace/index.js';
import type { Arrivals } from '../arrivals.js';
import type { AnyTrial, Role } from '../result/result.js';
import { applyLoad, type RoleCalls } from './load.js';
import type { SweepSettings } from './options.js';
import { makePreemptible } from './preemptible-scope.js';
import { longestUncuttable, type StartTrace, timeTasks, traceLoad } from './profile.js';
import { latenciesOf } from './statistics.js';
import { Watchdog } from './watchdog.js';
import type { Workload } from './workload.js';

export interface TrialPlan {
  readonly arrangement: AnyTrial['arrangement'];
  /** The SMs of the urgent role. */
  readonly sms: number;
  /** Urgent requests a second. */
  readonly rate: number;
  /** The first trial also has to warm up V8 and the GPU's clocks. */
  readonly isFirst?: boolean;
}

interface TrialContext {
  readonly workload: Workload<unknown>;
  readonly device: GpuPlace;
  readonly arrivals: Arrivals;
  readonly settings: SweepSettings;
}

/** Every trial gets the same arrivals, so that none is luckier than another. */
const SEEDS = { warmUp: 1, timed: 2, traced: 3 };
const WARM_UP_REQUESTS = 100;
const TRACED_REQUESTS = 12;

/** How long a failed trial waits for its work. With no limit, a kernel that hangs would block it for ever. */
const GRACE_MS = 2000;

const OUTSIDE_SCOPES = 'The work outside scopes';

export async function runTrial(plan: TrialPlan, context: TrialContext): Promise<AnyTrial> {
  const { device, settings } = context;
  const partition = plan.arrangement === 'partition' ? await device.split([plan.sms, 'rest']) : undefined;
  const [urgent, bulk] = partition?.places ?? [device, device];
  const scheduler = new Scheduler();
  try {
    using watchdog = new Watchdog(settings.timeoutMs, settings.signal);
    const trial = await watchdog.race(measure(plan, context, scheduler, { urgent, bulk }, watchdog));
    await watchdog.race(watchdog.watch(OUTSIDE_SCOPES, () => close(scheduler, partition))());
    return trial;
  } catch (error) {
    context.arrivals.stop();
    const closing = close(scheduler, partition).catch(() => {});
    await Promise.race([closing, setTimeout(GRACE_MS, undefined, { ref: false })]);
    throw error;
  }
}

async function close(scheduler: Scheduler, partition: Partition | undefined): Promise<void> {
  try {
    await scheduler.close();
  } finally {
    await partition?.close();
  }
}

async function measure(
  { arrangement, rate, isFirst }: TrialPlan,
  { workload, arrivals, settings }: TrialContext,
  scheduler: Scheduler,
  places: Readonly<Record<Role, GpuPlace>>,
  watchdog: Watchdog,
): Promise<AnyTrial> {
  const state = await watchdog.watch('setup()', async () => {
    const made = await workload.setup?.(scheduler);
    await scheduler.wait();
    return made;
  })();
  const callOf = (role: Role, priority: number) =>
    watchdog.watch(`${role}()`, async () => {
      const scope = scheduler.scope({ priority });
      const isPreemptible = role === 'bulk' && arrangement === 'preemption';
      await workload[role](isPreemptible ? makePreemptible(scope) : scope, places[role], state);
      await scope.close();
    });
  const calls: RoleCalls = {
    urgent: callOf('urgent', arrangement === 'shared' ? 0 : 1),
    bulk: callOf('bulk', 0),
  };
  const load = (count: number, seed: number) => applyLoad(calls, arrivals, { perSecond: rate, count, seed });
  // Stopping a trace waits for all of the scheduler's work, so the watchdog covers that too.
  const trace: StartTrace = () => {
    const tracing = startTrace(scheduler);
    return { stop: watchdog.watch(OUTSIDE_SCOPES, () => tracing.stop()) };
  };

  // One call of each role loads its kernels first, since loading waits for the device. Then a warm-up run creates the
  // streams and fills the caches.
  await calls.urgent();
  await calls.bulk();
  await load(isFirst ? settings.requests : WARM_UP_REQUESTS, SEEDS.warmUp);

  const earlierPreemptions = scheduler.stats().preemptions;
  const timed = await load(settings.requests, SEEDS.timed);
  const preemptions = scheduler.stats().preemptions - earlierPreemptions;
  const measured = {
    urgent: { sms: places.urgent.smCount, ...latenciesOf(timed) },
    bulk: { sms: places.bulk.smCount, perSecond: Number(timed.itemsPerSecond.toPrecision(6)) },
    timeline: await traceLoad(trace, places, () => load(TRACED_REQUESTS, SEEDS.traced)),
    tasks: await timeTasks(trace, calls),
  };
  if (arrangement !== 'preemption') return { arrangement, ...measured };
  return {
    arrangement,
    ...measured,
    preemptions,
    longestUncuttable: await longestUncuttable(trace, calls.bulk),
  };
}
