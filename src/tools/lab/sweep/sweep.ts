import { addon } from '../../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../../native/errors.js';
import { ExecPlace } from '../../../../places/exec-place.js';
import { describeLimits } from '../../../../places/partition.js';
import type { GpuPlace } from '../../../../places/place.js';
import { Arrivals } from '../arrivals.js';
import { partitionSizesOf } from '../partition-sizes.js';
import { withTrial } from '../result/rates.js';
import { judged } from '../result/recommendation.js';
import { FORMAT, type SweepResult, VERSION } from '../result/result.js';
import { rateName, titleOf, versionName } from '../result/wording.js';
import { checkSweepOptions, type SweepOptions } from './options.js';
import { runTrial, type TrialPlan } from './trial.js';
import { checkWorkload, type Workload } from './workload.js';

const DEFAULT_SM_FRACTIONS = [1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2];

/**
 * Measures a workload on device 0, at each rate: with no partition, with priority only, in each split from the smallest
 * up, and with preemption.
 */
export async function sweep<State = undefined>(
  workload: Workload<State>,
  options: SweepOptions = {},
): Promise<SweepResult> {
  const checked = checkWorkload(workload);
  const settings = checkSweepOptions(options);
  const { name, rates, requests, p99Ms } = settings;
  const [rate, ...otherRates] = rates;
  const device = ExecPlace.device(0);
  const driver = addon.describeDriver();
  const sms = sizesToTry(device, settings.sms);
  const plans = rates.flatMap((rate, index): TrialPlan[] => [
    { arrangement: 'shared', sms: device.smCount, rate, isFirst: index === 0 },
    { arrangement: 'priority', sms: device.smCount, rate },
    ...sms.map((size) => ({ arrangement: 'partition' as const, sms: size, rate })),
    { arrangement: 'preemption', sms: device.smCount, rate },
  ]);

  let result: SweepResult = {
    format: FORMAT,
    version: VERSION,
    name,
    startedAt: new Date().toISOString(),
    simulated: driver.isSimulator,
    device: { name: addon.deviceName(0), sms: device.smCount, driver: versionName(driver.version) },
    settings: { sms, rate, ...(otherRates.length > 0 && { otherRates }), requests, p99Ms, preemption: true },
    complete: false,
    recommendedSms: null,
    trials: [],
  };

  await using arrivals = await Arrivals.start();
  for (const plan of plans) {
    const title = titleOf(plan.arrangement, plan.sms, device.smCount - plan.sms);
    const next = otherRates.length > 0 ? `${title}, at ${rateName(plan.rate)}` : title;
    await settings.onProgress({ result, next });
    const trial = await runTrial(plan, { workload: checked, device, arrivals, settings }).catch((error) => {
      throw explained(`The trial '${next}' did not finish`, error);
    });
    result = judged(withTrial(result, plan.rate, trial));
  }
  return { ...result, complete: true };
}

function sizesToTry(device: GpuPlace, asked: readonly number[] | undefined): number[] {
  const possible = partitionSizesOf(device.device);
  if (possible.length === 0) throw new ExecPlaceError('UNSUPPORTED', `${device} has too few SMs to split`);

  const nearestTo = (wanted: number) =>
    possible.reduce((best, size) => (Math.abs(size - wanted) < Math.abs(best - wanted) ? size : best));
  const grantedFor = (wanted: number) => {
    const granted = possible.find((size) => size >= wanted);
    if (granted) return granted;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `A partition of ${wanted} SMs leaves none of ${device} for the bulk work. ${describeLimits(device.smCount, device.splitLimits)}`,
    );
  };
  const sizes =
    asked?.map(grantedFor) ?? DEFAULT_SM_FRACTIONS.map((fraction) => nearestTo(fraction * device.smCount));
  return [...new Set(sizes)].sort((a, b) => a - b);
}
