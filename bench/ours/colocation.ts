// The rows of the colocate sections. The requests and the bulk job share one scheduler in all of them.
import { setTimeout } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { percentile } from '../../examples/percentile.js';
import type { ExecutorOf } from '../../examples/urgent-model/serve.js';
import { type ArrivalPlan, Arrivals } from '../../src/tools/lab/arrivals.js';
import type { ChangingLoad, ColocationFigures, Job, PhaseFigures, Sample } from '../harness/protocol.js';
import { keepBusy, newCounter, startTiming } from './bulk-job.js';
import type { Client } from './client.js';
import { describeServed, printRow, type Served, serve, warmUp } from './serving.js';
import { expectCaptured, openClient } from './workloads.js';

type Layout = Awaited<ReturnType<Scheduler['colocate']>>['layouts'][number];

interface Setting {
  readonly job: Job;
  readonly work: ChangingLoad;
  readonly arrivals: Arrivals;
  /** Of each row's outputs so far. */
  readonly errors: Record<'urgent' | 'bulk', number[]>;
}

/** Requests beside a bulk job that is running. */
interface Sides {
  readonly urgent: Client;
  serve(plan: ArrivalPlan): ReturnType<typeof serve>;
  finish(): Promise<void>;
}

const PHASES = ['low', 'high', 'low'] as const;

const p99MsOf = ({ seconds }: Served): number => 1e3 * percentile(seconds, 99);
const itemsIn = ({ bulkRate = Number.NaN, spanSeconds }: Served): number => bulkRate * spanSeconds;
const labelOf = ({ kind, urgent, bulk }: Layout): string =>
  kind === 'split' ? `${urgent.smCount} + ${bulk.smCount} SMs` : kind;

export async function timeColocation(job: Job, work: ChangingLoad): Promise<Sample> {
  await using arrivals = await Arrivals.start();
  const setting: Setting = { job, work, arrivals, errors: { urgent: [], bulk: [] } };
  const targetMs = work.targetFactor * (await p99MsAlone(setting));
  const { phases, seconds } = await timePhases(setting, targetMs);

  // This colocation only lends its places. It runs no task, so it takes nothing from the fixed layouts.
  await using owner = new Scheduler();
  const colocation = await owner.colocate(ExecPlace.device(0), { p99Ms: targetMs });
  const fixed: ColocationFigures['fixed'][number][] = [];
  for (const layout of colocation.layouts.slice(work.isBrief ? -1 : 0))
    fixed.push(await timeFixed(setting, layout));
  await colocation.close();

  const values = [Math.max(...setting.errors.urgent), Math.max(...setting.errors.bulk)];
  return {
    contender: job.contender,
    name: job.name,
    seconds,
    values,
    colocation: { targetMs, phases, fixed },
  };
}

async function p99MsAlone({ job, work, arrivals, errors }: Setting): Promise<number> {
  await using scheduler = new Scheduler();
  const urgent = await openClient(
    scheduler,
    (scope) => scope.on(ExecPlace.device(0), { priority: 1 }),
    work.urgent,
  );
  await warmUp(urgent, work.warmUpRequests[0]);
  const served = await (await serve(urgent, undefined, arrivals, work.high.timed)).served;
  printRow(job, `alone, high: ${describeServed(served)}`);
  errors.urgent.push(await urgent.finish());
  return p99MsOf(served);
}

async function timePhases(
  setting: Setting,
  p99Ms: number,
): Promise<Pick<ColocationFigures, 'phases'> & Pick<Sample, 'seconds'>> {
  await using scheduler = new Scheduler();
  const colocation = await scheduler.colocate(ExecPlace.device(0), { p99Ms });
  const sides = await openSides(
    setting,
    scheduler,
    (scope) => scope.on(colocation.urgent),
    (scope) => scope.on(colocation.bulk),
  );
  const seconds: number[] = [];
  const phases: Promise<ColocationFigures['phases'][number]>[] = [];
  for (const load of PHASES) {
    const settling = await sides.serve(setting.work[load].settling);
    const timed = await sides.serve(setting.work[load].timed);
    const layout = labelOf(colocation.layout);
    // The next phase's arrivals do not wait for these answers.
    phases.push(
      Promise.all([settling.served, timed.served]).then(([before, served]) => {
        seconds.push(...served.seconds);
        return {
          ...figuresOf(setting, `colocate for ${p99Ms.toFixed(3)} ms, ${load}`, layout, served),
          load,
          seconds: before.spanSeconds + served.spanSeconds,
          items: itemsIn(before) + itemsIn(served),
        };
      }),
    );
  }
  const result = { phases: await Promise.all(phases), seconds };
  await sides.finish();
  await colocation.close();
  return result;
}

async function timeFixed(setting: Setting, layout: Layout): Promise<ColocationFigures['fixed'][number]> {
  const { work } = setting;
  await using scheduler = new Scheduler();
  const sides = await openSides(
    setting,
    scheduler,
    (scope) => scope.on(layout.urgent, { priority: 1 }),
    (scope) => scope.on(layout.bulk, { preemptible: layout.kind === 'preemption' }),
  );
  await warmUp(sides.urgent, work.warmUpRequests[1]);
  await setTimeout(work.leadMs);
  const time = async (load: 'low' | 'high') =>
    figuresOf(setting, `fixed, ${load}`, labelOf(layout), await (await sides.serve(work[load].timed)).served);
  const figures = { low: await time('low'), high: await time('high') };
  await sides.finish();
  return figures;
}

async function openSides(
  { work, arrivals, errors }: Setting,
  scheduler: Scheduler,
  urgentOf: ExecutorOf,
  bulkOf: ExecutorOf,
): Promise<Sides> {
  const urgent = await openClient(scheduler, urgentOf, work.urgent);
  const bulk = await openClient(scheduler, bulkOf, work.bulk);
  const checkReplays = expectCaptured(scheduler, work.urgent);
  const batches = newCounter();
  const stop = keepBusy(bulk, batches);
  return {
    urgent,
    serve: (plan) => serve(urgent, { startTiming: () => startTiming(batches, work.bulk) }, arrivals, plan),
    async finish() {
      await stop();
      checkReplays();
      errors.bulk.push(await bulk.finish());
      errors.urgent.push(await urgent.finish());
    },
  };
}

/** Prints the row too. */
function figuresOf({ job }: Setting, title: string, layout: string, served: Served): PhaseFigures {
  printRow(job, `${title}, ${layout}: ${describeServed(served)}`);
  return {
    layout,
    requestSeconds: served.seconds,
    p99Ms: p99MsOf(served),
    bulkRate: served.bulkRate ?? Number.NaN,
  };
}
