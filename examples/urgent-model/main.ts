// BERT requests beside a ResNet-50 job, each on a partition of its own: first eagerly, and then as captured graphs.
// It needs a GPU, and a Python with PyTorch, torchvision and transformers: python3, or the one that PYTHON names.
import { randomBytes, randomInt } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Scheduler } from 'execplace';
import { Python } from 'execplace/python';
import { check, exampleFile, openGpu, runExample } from '../gpu-example.js';
import { percentile } from '../percentile.js';
import { type Model, type Signature, serve, warmUp } from './serve.js';

const URGENT_SMS = 32;
const REQUESTS = 500;
const TOKENS = 128;
const VOCABULARY = 30_522;
const IMAGES = 64;
const BERT: Signature = { dtype: 'int32', shape: [1, TOKENS], outputShape: [1, 768] };
const RESNET: Signature = { dtype: 'uint8', shape: [IMAGES, 224, 224, 3], outputShape: [IMAGES, 1000] };

/** Each layer rounds to float16, and two runs need not choose the same kernels. */
const TOLERANCE = 0.01;

const newText = () => Int32Array.from({ length: TOKENS }, () => randomInt(VOCABULARY));
const newImages = (brightness: number) =>
  randomBytes(IMAGES * 224 * 224 * 3).map((byte) => byte * brightness);

async function main(): Promise<void> {
  const partition = await openGpu().split([URGENT_SMS, 'rest']);
  const [small, large] = partition.places;
  const python = await Python.open({ path: process.env.PYTHON });
  const models = await python.import(exampleFile('urgent-model/models.py'));
  const scheduler = new Scheduler();
  const [text, images] = [newText(), newImages(0.5)];

  async function trial(capture: boolean) {
    const embed = await models.body('embed', { tensors: 'torch', capture });
    const classify = await models.body('classify', { tensors: 'torch', capture });
    if (capture)
      await Promise.all([
        warmUp(scheduler, (scope) => scope.on(small), embed, BERT),
        warmUp(scheduler, (scope) => scope.on(large), classify, RESNET),
      ]);
    const bert = serve(scheduler, small, embed, BERT);
    const resnet = serve(scheduler, large, classify, RESNET);
    // Without capture too, the first call is slow.
    await Promise.all([bert(text), resnet(images)]);
    printRow(`capture: ${capture}`, ...(await measure(bert, resnet)));
    const outputs = { embedding: await bert(text), scores: await resnet(images) };
    await Promise.all([embed.close(), classify.close()]);
    return outputs;
  }

  printRow(`${small.smCount} + ${large.smCount} SMs`, 'p50 ms', 'p99 ms', 'images/s');
  const eager = await trial(false);
  const captured = await trial(true);
  for (const name of ['embedding', 'scores'] as const) {
    const error = relativeError(captured[name], eager[name]);
    check(error <= TOLERANCE, `The captured and the eager ${name} differ by ${error}.`);
  }
  console.log(`Both captured models are within ${100 * TOLERANCE}% of the eager ones.`);
  await scheduler.close();
  await partition.close();
}

/** Each request comes 1 to 9 ms after the last answer, while the job keeps two batches in flight. */
async function measure(bert: Model, resnet: Model): Promise<string[]> {
  const latencies: number[] = [];
  let classified = 0;
  async function sendRequests(): Promise<void> {
    while (latencies.length < REQUESTS) {
      const text = newText();
      await setTimeout(randomInt(1, 10));
      const start = performance.now();
      await bert(text);
      latencies.push(performance.now() - start);
    }
  }
  async function sendBatches(images: Uint8Array): Promise<void> {
    while (latencies.length < REQUESTS) {
      await resnet(images);
      classified += IMAGES;
    }
  }

  const batches = [newImages(1), newImages(0.25)];
  const start = performance.now();
  await Promise.all([sendRequests(), ...batches.map(sendBatches)]);
  const rate = (1e3 * classified) / (performance.now() - start);
  return [percentile(latencies, 50).toFixed(2), percentile(latencies, 99).toFixed(2), rate.toFixed(0)];
}

function relativeError(values: Float32Array, expected: Float32Array): number {
  const norm = (vector: Float32Array) => Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  return norm(values.map((value, i) => value - (expected[i] ?? Number.NaN))) / norm(expected);
}

function printRow(name: string, ...cells: string[]): void {
  console.log(name.padEnd(16) + cells.map((cell) => cell.padStart(10)).join(''));
}

await runExample(main);
