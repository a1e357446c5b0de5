import { setTimeout } from 'node:timers/promises';
import { ExecPlace, Scheduler } from 'execplace';
import { timeOnCpu } from '../harness/clock.js';
import type { Footprint, Growth } from '../harness/protocol.js';
import { AXES, evictingLimit, type Setting } from './axes.js';
import { kernels } from './kernels.js';
import { footprintOf } from './pipeline.js';
import type { Run } from './rounds.js';

const ONE_THREAD = { grid: 1, block: 1 };
const FIRST_UNITS = 16;
const SETTLING_MS = 25;

/** Each repeat has a new scheduler, or ten small ones would leave as long a history as a large one. */
export async function openGrowth(lender: Scheduler, { axis, units, repeats }: Growth): Promise<Run> {
  const kernel = await kernels.advance();
  const device = ExecPlace.device(0);
  const footprints: Footprint[] = [];
  const settings: Setting[] = [];
  const counts: number[] = [];

  /** With a few units behind it, since the cost of its first streams and memory would flatter the larger size. */
  async function open(): Promise<Setting> {
    const scheduler = new Scheduler({ memoryLimit: axis === 'eviction' ? evictingLimit(units) : undefined });
    const advance: Setting['advance'] = (to, from, at = 0, within = scheduler) =>
      void within.on(device).launch(kernel, ONE_THREAD, at, from?.read() ?? null, to.write());
    const setting = { scheduler, lender, units, advance, peak: async () => {} };
    await AXES[axis]({ ...setting, units: FIRST_UNITS });
    await scheduler.wait();
    return setting;
  }

  async function perform(setting: Setting): Promise<void> {
    counts.push(await AXES[axis](setting));
    await setting.scheduler.wait();
  }

  async function closeAll(): Promise<void> {
    for (const { scheduler } of settings.splice(0)) await scheduler.close();
  }

  async function prepare(): Promise<void> {
    await closeAll();
    while (settings.length < repeats) settings.push(await open());
  }

  /** The repeats meet at their peaks, so that both sizes have as many live units. */
  async function readMemory(): Promise<void> {
    const read = async () => void footprints.push(await footprintOf(lender));
    const readIdle = async () => {
      // Timers, finalizers and V8's compiler hold on to finished work for a moment. Memory that a host body saw
      // reaches the cache only once its view is collected.
      await footprintOf(lender);
      await setTimeout(SETTLING_MS);
      for (const { scheduler } of settings) await scheduler.trim();
      await read();
    };
    const arrivals: (() => void)[] = [];
    const peak = () =>
      new Promise<void>((resolve) => {
        if (arrivals.push(resolve) < repeats) return;
        void read().then(() => {
          for (const resume of arrivals.splice(0)) resume();
        });
      });
    await readIdle();
    await Promise.all(settings.map((setting) => perform({ ...setting, peak })));
    await readIdle();
  }

  return {
    scheduler: lender,
    footprints,
    time: timeOnCpu,
    prepare,
    round: async () => {
      for (const setting of settings) await perform(setting);
    },
    finish: async () => {
      await prepare();
      await readMemory();
      await closeAll();
      return [Math.min(...counts), Math.max(...counts)];
    },
  };
}
