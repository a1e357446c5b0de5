// Two tenants share one GPU: a bulk photo filter, and small urgent requests that should not wait for it.
// The same job runs twice, first with both on the whole device, then with each in a partition of its own.
import { join } from 'node:path';
import { ExecPlace, ExecPlaceError, type GpuPlace } from 'execplace';
import { isSimulated } from '../gpu-example.js';
import { makeFrames } from './files/frames.js';
import { findInputs, makeOutputFolder } from './files/inputs.js';
import { parseOptions, USAGE } from './options.js';
import { printChecks, printTimings } from './report.js';
import { GPU, rerunOnSimulator, SIMULATOR } from './settings.js';
import { survey } from './survey.js';
import { compileFilter } from './tenants/bulk.js';
import { say, sayError, warn } from './terminal.js';
import { runTrial } from './trial.js';

const URGENT_SMS = 16;

async function main(): Promise<void> {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) return console.log(USAGE);
  const given = await findInputs(options.paths, options.out);

  if (!isSimulated && ExecPlace.deviceCount() === 0) {
    say('No GPU was found.');
    return rerunOnSimulator();
  }
  if (isSimulated) say('Running on the simulator, with a smaller filter and no timings.');
  const settings = isSimulated ? SIMULATOR : GPU;

  await makeOutputFolder(options.out);
  const inputs = given ?? (await makeFrames(join(options.out, 'frames'), settings.frameWidth));
  const photos = await survey(inputs, options.out, settings);

  const device = ExecPlace.device(0);
  const job = { photos, filter: await compileFilter(settings.window), settings };

  const trials = [await runTrial(job, 'Without the partition', { urgent: device, bulk: device })];
  await using partition = await trySplit(device);
  if (partition) {
    const [urgent, bulk] = partition.places;
    const name = `With the partition (${urgent.smCount} + ${bulk.smCount} SMs)`;
    trials.push(await runTrial(job, name, { urgent, bulk }));
  }

  printChecks(job, trials, options.out);
  printTimings(job, trials);
}

async function trySplit(device: GpuPlace) {
  try {
    return await device.split([URGENT_SMS, 'rest']);
  } catch (error) {
    if (!(error instanceof ExecPlaceError) || error.code === 'DEVICE_FAULT') throw error;
    warn(
      `This GPU or its driver cannot set ${URGENT_SMS} SMs aside, so the job ran without a partition only.`,
    );
    warn(error.message);
    return undefined;
  }
}

await main().catch((error: unknown) => {
  sayError(error);
  process.exitCode = 1;
});
