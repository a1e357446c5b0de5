import type { GpuPlace, Scheduler, Scope } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { type Signature, warmUp } from '../../examples/urgent-model/serve.js';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Inference } from '../harness/protocol.js';

/** Sends a workload's inputs in turn to its captured body, and keeps the last output for each. */
export interface ModelClient {
  /** Resolves with the request's scope once its `get` has. */
  request(): Promise<Scope>;
  /** Gives the error of those outputs, and closes the body. */
  finish(): Promise<number>;
}

export async function openClient(
  scheduler: Scheduler,
  place: GpuPlace,
  { model, batch }: Inference,
): Promise<ModelClient> {
  const python = await Python.open({ path: PYTHON });
  const module = await python.import(sourcePath('peers/torch_peer/workloads.py'));
  const workload = await module.call<PythonObject>('workload', model, batch);
  const { inputs: bytes, ...signature } = await workload.call<Signature & { inputs: Uint8Array[] }>(
    'describe',
  );
  const inputs = bytes.map((each) =>
    signature.dtype === 'int32' ? new Int32Array(Uint8Array.from(each).buffer) : each,
  );
  const body = await workload.body('infer', { tensors: 'torch', capture: true });
  await warmUp(scheduler, place, body, signature);

  const outputs: Float32Array[] = [];
  let sent = 0;
  async function request(): Promise<Scope> {
    const index = sent++ % inputs.length;
    const scope = scheduler.scope();
    const input = scope.data(inputs[index] as (typeof inputs)[number], { shape: signature.shape });
    const output = scope.data({ dtype: 'float32', shape: signature.outputShape });
    scope.on(place).run([input.read(), output.write()], body);
    outputs[index] = await output.get();
    return scope;
  }
  return {
    request,
    async finish() {
      while (sent < inputs.length) await (await request()).close();
      await body.close();
      const buffers = outputs.map((each) => new Uint8Array(each.buffer, each.byteOffset, each.byteLength));
      return workload.call<number>('error_of', buffers);
    },
  };
}
