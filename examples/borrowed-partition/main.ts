// cuda.core owns a green context. Our kernel, a PyTorch model and a CuPy kernel run on it as one task graph.
// It needs a GPU, and a Python with those three packages: python3, or the one that PYTHON names.
import { readFile } from 'node:fs/promises';
import {
  type Access,
  ExecPlace,
  type Executor,
  type GpuPlace,
  Kernel,
  Scheduler,
  type Task,
} from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { check, exampleFile, openGpu, runExample } from '../gpu-example.js';

const SM_COUNT = 16;
const ROWS = 4096;
const BLOCK = 256;
const TOLERANCE = 1e-4;

/** Work that escaped the partition would take as long there as on the whole device. */
const LEAST_SLOWDOWN = 2;

/** It also marks the SMs that it runs on. */
type Stage = (gpu: Executor<GpuPlace>, seen: Access<'uint8', 'readWrite'>) => Task<unknown>;

async function main(): Promise<void> {
  const device = openGpu();
  const python = await Python.open({ path: process.env.PYTHON });
  const owner = await python.import(exampleFile('borrowed-partition/owner.py'));
  const green = await owner.call<PythonObject>('GreenContext', SM_COUNT);
  const own = await green.call<number[]>('survey');
  const place = ExecPlace.fromContext(BigInt(await green.get<number>('handle')), { owner: green });
  console.log(`Borrowed ${place}. cuda.core's kernels run on SMs ${own.join(' ')}`);
  check(own.length === place.smCount, "cuda.core's SMs are not as many as the place says.");

  const scheduler = new Scheduler();
  const module = await python.import(exampleFile('borrowed-partition/stages.py'));
  const { stages, y } = await makeStages(scheduler, module);
  const newMarks = () => scheduler.data({ dtype: 'uint8', shape: [256], fill: 0 });

  const graph = Object.entries(stages).map(([name, stage]) => ({ name, stage, seen: newMarks() }));
  for (const { stage, seen } of graph) stage(scheduler.on(place), seen.readWrite());
  await scheduler.wait();
  const { bytesCopied } = scheduler.stats();
  const errorOf = await module.body<number>('error_of', { tensors: 'numpy' });
  const error = await scheduler.on(ExecPlace.host()).run([y.read()], errorOf).done;
  console.log(
    `The graph copied ${bytesCopied} bytes, and differs from the CPU by ${error.toExponential(1)}.`,
  );
  check(bytesCopied === 0 && error <= TOLERANCE, 'The graph copied data, or its result is wrong.');

  for (const { name, stage, seen } of graph) {
    const sms = [...(await seen.get()).entries()].filter(([, mark]) => mark).map(([sm]) => sm);
    const timeAt = (where: GpuPlace) => fastestOf(() => stage(scheduler.on(where), seen.readWrite()));
    const [inside, whole] = [await timeAt(place), await timeAt(device)];
    console.log(
      `${name.padEnd(14)} ${sms.length} SMs, ${inside.toFixed(2)} ms there and ${whole.toFixed(2)} ms on all ${device.smCount}`,
    );
    check(String(sms) === String(own), `${name} ran on SMs ${sms.join(' ')}.`);
    check(inside >= LEAST_SLOWDOWN * whole, `${name} is too fast to have stayed in the partition.`);
  }

  await scheduler.close();
  await place.release();
  check(String(await green.call('survey')) === String(own), 'The context has changed.');
  await green.call('close');
  console.log('After the release, cuda.core ran on the same SMs again, and then destroyed its context.');
}

async function makeStages(scheduler: Scheduler, module: PythonObject) {
  const source = await readFile(exampleFile('borrowed-partition/kernels.cu'), 'utf8');
  const synthesize = await Kernel.compile({ source, name: 'synthesize', params: ['float32*', 'uint8*'] });
  const infer = await module.body('infer', { tensors: 'torch' });
  const rectify = await module.body('rectify', { tensors: 'cupy' });

  const width = await module.get<number>('WIDTH');
  const geometry = { grid: (ROWS * width) / BLOCK, block: BLOCK };
  const x = scheduler.data({ dtype: 'float32', shape: [ROWS, width] });
  const y = scheduler.data({ dtype: 'float32', shape: [ROWS, width] });
  const stages: Record<string, Stage> = {
    'Our kernel': (gpu, seen) => gpu.launch(synthesize, geometry, x.write(), seen),
    'PyTorch model': (gpu, seen) => gpu.run([x.read(), y.write(), seen], infer),
    'CuPy kernel': (gpu, seen) => gpu.run([y.readWrite(), seen], rectify),
  };
  return { stages, y };
}

/** In milliseconds. The first runs at a place also load kernels. */
async function fastestOf(submit: () => Task<unknown>): Promise<number> {
  let fastest = Infinity;
  for (let run = 0; run < 6; run++) {
    const start = performance.now();
    await submit().done;
    fastest = Math.min(fastest, performance.now() - start);
  }
  return fastest;
}

await runExample(main);
