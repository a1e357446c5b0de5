// The trial with execplace: a partition for each job. streams.py does the same in plain PyTorch.
import { setTimeout } from 'node:timers/promises';
import { type GpuPlace, Scheduler, type Task } from 'execplace';
import type { PythonObject } from 'execplace/python';

/** Times are in milliseconds. */
export interface Outcome {
  /** From each request's submission until its result is complete. */
  readonly latencies: readonly number[];
  /** When each batch was seen to be complete. */
  readonly batchEnds: readonly number[];
  /** Of each job's last output. */
  readonly errors: readonly number[];
}

export async function openJobs(models: PythonObject, [small, large]: readonly [GpuPlace, GpuPlace]) {
  const scheduler = new Scheduler();
  const urgent = await openJob(scheduler, small, await models.get<PythonObject>('urgent'));
  const batch = await openJob(scheduler, large, await models.get<PythonObject>('batch'));

  async function trial(pauses: readonly number[], inFlight: number): Promise<Outcome> {
    const [latencies, batchEnds] = [[] as number[], [] as number[]];
    const keepBusy = async () => {
      while (latencies.length < pauses.length) {
        await batch.submit().done;
        batchEnds.push(performance.now());
      }
    };
    const request = async () => {
      for (const pause of pauses) {
        await setTimeout(pause);
        const start = performance.now();
        await urgent.submit().done;
        latencies.push(performance.now() - start);
      }
    };
    await Promise.all([...Array.from({ length: inFlight }, keepBusy), request()]);
    return { latencies, batchEnds, errors: [await batch.error(), await urgent.error()] };
  }
  return { trial, close: () => scheduler.close() };
}

async function openJob(scheduler: Scheduler, place: GpuPlace, model: PythonObject) {
  const x = await (await model.get<PythonObject>('input')).toData(scheduler);
  const y = scheduler.data({ dtype: x.dtype, shape: x.shape, fill: 0 });
  const infer = await model.body('infer', { tensors: 'torch' });
  const errorOf = await model.body<number>('error_of', { tensors: 'torch' });
  const gpu = scheduler.on(place);
  return {
    submit: (): Task<unknown> => gpu.run([x.read(), y.write()], infer),
    error: (): Promise<number> => gpu.run([y.read()], errorOf).done,
  };
}
