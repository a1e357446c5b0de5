// Callers in closed loops, who send BERT one text at a time: through a batcher, or each with a task of its own.
import { setTimeout } from 'node:timers/promises';
import { ExecPlace, type Scheduler } from 'execplace';
import type { PythonBody } from 'execplace/python';
import { type Input, type Model, type Signature, serve, warmUp } from '../../examples/urgent-model/serve.js';
import type { Callers } from '../harness/protocol.js';
import { bytesOf, openModel } from './model-client.js';
import { expectReplays, type Run } from './rounds.js';

export async function openCallers(scheduler: Scheduler, work: Callers): Promise<Run> {
  const { workload, inputs, signature, body } = await openModel(work);
  const texts = inputs.flatMap((batch) => rowsOf(batch, work.batch));
  const ask = await (work.isBatched ? openBatched : openUnbatched)(scheduler, body, signature);
  const checkReplays = expectReplays(scheduler);

  /** The latest answer to each text, since the last check. */
  let answers: Float32Array[] = [];
  let [sent, unchecked, round, error] = [0, 0, 0, 0];

  /** The texts are taken in turn, so those that are under way all differ. */
  function send(count: number): Promise<unknown> {
    const end = sent + count;
    unchecked += count;
    const call = async () => {
      while (sent < end) {
        const index = sent++ % texts.length;
        answers[index] = await ask(texts[index] as Input);
      }
    };
    return Promise.all(Array.from({ length: work.callers }, call));
  }

  async function check(): Promise<void> {
    error = Math.max(error, await workload.call<number>('error_of', answers.map(bytesOf), true));
    [answers, unchecked] = [[], 0];
  }

  return {
    scheduler,
    async prepare() {
      if (unchecked >= texts.length) await check();
      const pause = work.pauses?.[round++];
      if (pause) await setTimeout(pause);
    },
    round: () => send(work.roundRequests),
    async finish() {
      await send(Math.max(texts.length - unchecked, 0));
      checkReplays();
      await check();
      await body.close();
      return [error];
    },
  };
}

async function openBatched(scheduler: Scheduler, body: PythonBody, signature: Signature): Promise<Model> {
  const device = ExecPlace.device(0);
  const [maxBatch = 1, ...shape] = signature.shape;
  for (let size = 1; size < 2 * maxBatch; size *= 2)
    await warmUp(scheduler, (scope) => scope.on(device), body, withRows(signature, Math.min(size, maxBatch)));

  const width = signature.outputShape.slice(1);
  const batcher = scheduler.batcher(
    { input: { dtype: signature.dtype, shape }, maxBatch },
    (texts, scope) => {
      const embeddings = scope.data({ dtype: 'float32', shape: [texts.shape[0] as number, ...width] });
      scope.on(device).run([texts.read(), embeddings.write()], body);
      return embeddings;
    },
  );
  return (text) => batcher.run(text);
}

async function openUnbatched(scheduler: Scheduler, body: PythonBody, signature: Signature): Promise<Model> {
  const [device, single] = [ExecPlace.device(0), withRows(signature, 1)];
  await warmUp(scheduler, (scope) => scope.on(device), body, single);
  return serve(scheduler, device, body, single);
}

function withRows({ dtype, shape, outputShape }: Signature, rows: number): Signature {
  return { dtype, shape: shape.with(0, rows), outputShape: outputShape.with(0, rows) };
}

function rowsOf(batch: Input, rows: number): Input[] {
  const length = batch.length / rows;
  return Array.from({ length: rows }, (_, row) => batch.subarray(row * length, (row + 1) * length));
}
