import { type Data, ExecPlace, type Scheduler } from 'execplace';

/** New data that holds the sawtooth of harness/protocol.ts, written on the device. */
export function sawtooth<Type extends 'float32' | 'float64'>(
  scheduler: Scheduler,
  dtype: Type,
  shape: readonly number[],
  period: number,
): Data<Type> {
  const data = scheduler.data({ dtype, shape });
  const count = shape.reduce((product, extent) => product * extent, 1);
  scheduler
    .on(ExecPlace.device(0))
    .parallelFor(count, { period: BigInt(period), to: data.write() }, 'to[i] = i % period + 1;');
  return data;
}
