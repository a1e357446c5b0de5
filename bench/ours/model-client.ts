import type { GpuPlace, Scheduler } from 'execplace';
import { Python, type PythonObject } from 'execplace/python';
import { type Signature, serve } from '../../examples/urgent-model/serve.js';
import { PYTHON, sourcePath } from '../harness/paths.js';
import type { Inference } from '../harness/protocol.js';

/** Sends a workload's inputs in turn to its captured body, and keeps the last output for each. */
export interface ModelClient {
  request(): Promise<void>;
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
  const infer = await serve(scheduler, place, body, signature);

  const outputs: Float32Array[] = [];
  let sent = 0;
  async function request(): Promise<void> {
    const index = sent++ % inputs.length;
    outputs[index] = await infer(inputs[index] as (typeof inputs)[number]);
  }
  return {
    request,
    async finish() {
      while (sent < inputs.length) await request();
      await body.close();
      const buffers = outputs.map((each) => new Uint8Array(each.buffer, each.byteOffset, each.byteLength));
      return workload.call<number>('error_of', buffers);
    },
  };
}
