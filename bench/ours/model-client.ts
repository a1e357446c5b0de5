import type { Scheduler, Scope } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { type ExecutorOf, type Signature, warmUp } from '../../examples/urgent-model/serve.js';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Inference } from '../harness/protocol.js';
import type { Client } from './client.js';

/** A workload of workloads.py, with its inputs and a captured body. */
export async function openModel({ model, batch }: Inference) {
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
  return { workload, inputs, signature, body };
}

export const bytesOf = ({ buffer, byteOffset, byteLength }: Float32Array): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

/** Runs a model's captured body, and keeps the last output for each input. Their error is that of workloads.py. */
export async function openModelClient(
  scheduler: Scheduler,
  executorOf: ExecutorOf,
  inference: Inference,
): Promise<Client> {
  const { workload, inputs, signature, body } = await openModel(inference);
  await warmUp(scheduler, executorOf, body, signature);

  const outputs: Float32Array[] = [];
  let sent = 0;
  async function request(): Promise<Scope> {
    const index = sent++ % inputs.length;
    const scope = scheduler.scope();
    const input = scope.data(inputs[index] as (typeof inputs)[number], { shape: signature.shape });
    const output = scope.data({ dtype: 'float32', shape: signature.outputShape });
    executorOf(scope).run([input.read(), output.write()], body);
    outputs[index] = await output.get();
    return scope;
  }
  return {
    request,
    async finish() {
      while (sent < inputs.length) await (await request()).close();
      await body.close();
      return workload.call<number>('error_of', outputs.map(bytesOf));
    },
  };
}
