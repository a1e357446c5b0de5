import { ExecPlace, Kernel, type Scheduler } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Calls } from '../harness/protocol.js';
import { expectReplays, type Run } from './rounds.js';

const CLEAR = 'extern "C" __global__ void clear(int* y) { y[threadIdx.x] = 0; }';

/** It has every kind of hand-off: the input is adopted, our kernel writes the buffers first, and they end on loan. */
export async function openCalls(scheduler: Scheduler, work: Calls): Promise<Run> {
  const { framework, roundTasks, isAwaited, capture = false } = work;
  const gpu = scheduler.on(ExecPlace.device(0));
  const module = await (await Python.open({ path: PYTHON })).import(sourcePath('peers/calls.py'));
  const step = await module.body(`${framework}_step`, { tensors: framework, capture });
  const clear = await Kernel.compile({ name: 'clear', params: ['int32*'], source: CLEAR });

  const x = await (await module.call<PythonObject>('full', framework, 1)).toData(scheduler);
  const buffers = Array.from({ length: work.buffers }, () =>
    scheduler.data({ dtype: 'int32', shape: x.shape }),
  );
  for (const y of buffers) gpu.launch(clear, { grid: 1, block: x.shape[0] ?? 0 }, y.write());
  if (capture) for (const y of buffers) await gpu.warmUp([x.read(), y.readWrite()], step);
  await scheduler.wait();
  const checkReplays = capture ? expectReplays(scheduler) : undefined;

  return {
    scheduler,
    async round() {
      for (let tasks = 0; tasks < roundTasks; tasks += buffers.length) {
        for (const y of buffers) {
          const task = gpu.run([x.read(), y.readWrite()], step);
          if (isAwaited) await task.done;
        }
      }
      await scheduler.wait();
    },
    async finish() {
      checkReplays?.();
      const values: number[] = [];
      for (const y of buffers) {
        const loan = await scheduler.lend(y.read(), { stream: 1n });
        values.push(await module.call<number>('least_of', framework, loan));
        loan.close();
      }
      return values;
    },
  };
}
