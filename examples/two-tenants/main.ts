// Two tenants share one GPU: a bulk photo filter, and small urgent requests that should not wait for it.
// The photos are written first. Then both tenants run three times: with a priority, with a split and with preemption.
import { join } from 'node:path';
import { ExecPlace, ExecPlaceError, type GpuPlace } from 'execplace';
import { isSimulated } from '../gpu-example.js';
import { decodeAhead } from './decode-ahead.js';
import { makeFrames } from './files/frames.js';
import { findInputs, makeOutputFolder } from './files/inputs.js';
import { parseOptions, USAGE } from './options.js';
import { printChecks, printTimings } from './report.js';
import { GPU, rerunOnSimulator, SIMULATOR } from './settings.js';
import { survey } from './survey.js';
import { compileFilter } from './tenants/filter.js';
import { makePictures } from './tenants/urgent.js';
import { say, sayError, warn } from './terminal.js';
import { runTrial, type Trial, type TrialJob } from './trial.js';
import { writePhotos } from './write-photos.js';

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
  const job = { photos, kernels: await compileFilter(settings), settings };
  await writePhotos(job, device);

  const trialJob = { ...job, photos: await decodeAhead(photos, settings), pictures: makePictures(settings) };
  const whole = { urgent: device, bulk: device };
  const trials = [
    await runTrial(trialJob, { name: 'Priority', ...whole, preemptible: false }),
    await runSplitTrial(trialJob, device),
    await runTrial(trialJob, { name: 'Preemption', ...whole, preemptible: true }),
  ].filter((trial) => trial !== undefined);

  printChecks(job, trialJob, trials, options.out);
  printTimings(trialJob, trials);
}

async function runSplitTrial(job: TrialJob, device: GpuPlace): Promise<Trial | undefined> {
  await using partition = await trySplit(device);
  if (!partition) return undefined;
  const [urgent, bulk] = partition.places;
  const name = `Split (${urgent.smCount} + ${bulk.smCount} SMs)`;
  return await runTrial(job, { name, urgent, bulk, preemptible: false });
}

async function trySplit(device: GpuPlace) {
  try {
    return await device.split([URGENT_SMS, 'rest']);
  } catch (error) {
    if (!(error instanceof ExecPlaceError) || error.code === 'DEVICE_FAULT') throw error;
    warn(`This GPU or its driver cannot set ${URGENT_SMS} SMs aside, so the split is left out.`);
    warn(error.message);
    return undefined;
  }
}

await main().catch((error: unknown) => {
  sayError(error);
  process.exitCode = 1;
});
