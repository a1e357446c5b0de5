// A small urgent PyTorch model beside a PyTorch batch job: on two partitions of ours, and on PyTorch's own streams.
// It needs a GPU, and a Python with PyTorch: python3, or the one that PYTHON names.
import { randomInt } from 'node:crypto';
import { Python } from 'execplace/python';
import { check, exampleFile, openGpu, runExample } from '../gpu-example.js';
import { percentile } from '../percentile.js';
import { type Outcome, openJobs } from './partitions.js';

const URGENT_SMS = 16;
const REQUESTS = 500;
const WARM_UP_REQUESTS = 50;
const BATCHES_IN_FLIGHT = 2;

/** Each layer rounds to bfloat16, which keeps 8 bits. */
const TOLERANCE = 0.02;

type Trial = (pauses: number[]) => Promise<Outcome>;

async function main(): Promise<void> {
  const device = openGpu();
  const python = await Python.open({ path: process.env.PYTHON });
  const models = await python.import(exampleFile('urgent-model/models.py'));
  const streams = await python.import(exampleFile('urgent-model/streams.py'));
  const partition = await device.split([URGENT_SMS, 'rest']);
  const jobs = await openJobs(models, partition.places);

  const trials: Record<string, Trial> = {
    'PyTorch, plain streams': (pauses) => streams.call('trial', pauses, BATCHES_IN_FLIGHT, false),
    'PyTorch, high priority': (pauses) => streams.call('trial', pauses, BATCHES_IN_FLIGHT, true),
    [`execplace, ${partition.places.map(({ smCount }) => smCount).join(' + ')} SMs`]: (pauses) =>
      jobs.trial(pauses, BATCHES_IN_FLIGHT),
  };
  // Each request follows the last one's result after a pause, in milliseconds.
  const pauses = Array.from({ length: REQUESTS }, () => randomInt(1, 6));

  printRow('', 'p50 ms', 'p99 ms', 'batches/s');
  for (const [name, trial] of Object.entries(trials)) {
    await trial(pauses.slice(0, WARM_UP_REQUESTS));
    const { latencies, batchEnds, errors } = await trial(pauses);
    const rate = (1e3 * (batchEnds.length - 1)) / (Math.max(...batchEnds) - Math.min(...batchEnds));
    printRow(
      name,
      percentile(latencies, 50).toFixed(2),
      percentile(latencies, 99).toFixed(2),
      rate.toFixed(1),
    );
    check(Math.max(...errors) <= TOLERANCE, `The outputs are wrong, by ${errors.join(' and ')}.`);
  }
  console.log(`In each, both outputs are within ${100 * TOLERANCE}% of the models in float32.`);
  await jobs.close();
  await partition.close();
}

function printRow(name: string, ...cells: string[]): void {
  console.log(name.padEnd(26) + cells.map((cell) => cell.padStart(11)).join(''));
}

await runExample(main);
