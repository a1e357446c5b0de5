import type { Executor, GpuPlace, Scheduler, Scope } from 'execplace';
import type { PythonBody } from 'execplace/python';

/** The tensors of a model's body. Its output is float32. */
export interface Signature {
  readonly dtype: 'int32' | 'uint8';
  readonly shape: readonly number[];
  readonly outputShape: readonly number[];
}

/** Says where a scope's tasks run, and with which options. */
export type ExecutorOf = (scope: Scope) => Executor<GpuPlace>;

export type Input = Int32Array | Uint8Array;
export type Model = (input: Input) => Promise<Float32Array>;

/** Captures the body ahead of the first request. The data is a scope's, as the requests' will be. */
export async function warmUp(
  scheduler: Scheduler,
  executorOf: ExecutorOf,
  body: PythonBody,
  { dtype, shape, outputShape }: Signature,
): Promise<void> {
  await using scope = scheduler.scope();
  const input = scope.data({ dtype, shape });
  const output = scope.data({ dtype: 'float32', shape: outputShape });
  await executorOf(scope).warmUp([input.read(), output.write()], body);
}

/** Gives a function that answers one request at the place. */
export function serve(
  scheduler: Scheduler,
  place: GpuPlace,
  body: PythonBody,
  { shape, outputShape }: Signature,
): Model {
  return async (values) => {
    await using scope = scheduler.scope();
    const input = scope.data(values, { shape });
    const output = scope.data({ dtype: 'float32', shape: outputShape });
    scope.on(place).run([input.read(), output.write()], body);
    return await output.get();
  };
}
