import type { GpuPlace, Scheduler } from 'execplace';
import type { PythonBody } from 'execplace/python';

/** The tensors of a model's body. Its output is float32. */
export interface Signature {
  readonly dtype: 'int32' | 'uint8';
  readonly shape: readonly number[];
  readonly outputShape: readonly number[];
}

export type Input = Int32Array | Uint8Array;
export type Model = (input: Input) => Promise<Float32Array>;

/** Warms the body up at the place, and gives a function that answers one request there. */
export async function serve(
  scheduler: Scheduler,
  place: GpuPlace,
  body: PythonBody,
  { dtype, shape, outputShape }: Signature,
): Promise<Model> {
  using x = scheduler.data({ dtype, shape });
  using y = scheduler.data({ dtype: 'float32', shape: outputShape });
  await scheduler.on(place).warmUp([x.read(), y.write()], body);

  return async (values) => {
    await using scope = scheduler.scope();
    const input = scope.data(values, { shape });
    const output = scope.data({ dtype: 'float32', shape: outputShape });
    scope.on(place).run([input.read(), output.write()], body);
    return await output.get();
  };
}
