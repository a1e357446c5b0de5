import { ExecPlace, type Scheduler } from 'execplace';
import type { Vectors } from '../harness/protocol.js';
import type { Run } from './rounds.js';
import { sawtooth } from './sawtooth.js';

export async function openVectors(
  scheduler: Scheduler,
  { operation, length, periods, factor, roundCalls }: Vectors,
): Promise<Run> {
  if (operation === 'copy') throw new Error('Only the driver times copies within the device.');
  const gpu = scheduler.on(ExecPlace.device(0));
  const dtype = operation === 'axpy' ? 'float32' : 'float64';
  const x = sawtooth(scheduler, dtype, [length], periods[0]);
  const y = sawtooth(scheduler, dtype, [length], periods[1]);
  const a = Float32Array.of(factor);
  const total = scheduler.data({ dtype: 'float64', shape: [] });
  await scheduler.wait();

  const axpy = () => gpu.parallelFor(length, { a, x: x.read(), y: y.readWrite() }, 'y[i] += a * x[i];');
  const dot = () =>
    gpu.parallelFor(
      length,
      { x: x.read(), y: y.read(), total: total.reduce('sum') },
      'total += double(x[i]) * y[i];',
    );

  return {
    scheduler,
    round: () => {
      for (let call = 0; call < roundCalls; call++) (operation === 'axpy' ? axpy : dot)();
      return scheduler.wait();
    },
    finish: async () => {
      if (operation === 'axpy') dot();
      return [...(await total.get())];
    },
  };
}
