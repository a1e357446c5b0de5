import type { Data, Scheduler } from 'execplace';
import type { ExecutorOf } from '../../examples/urgent-model/serve.js';
import type { Relays } from '../harness/protocol.js';
import type { Client } from './client.js';
import { kernels } from './kernels.js';

const INPUTS = 5;
const BLOCK = 256;

/** Sends its inputs in turn, and compares every answer with the CPU's. The error is the count of wrong answers. */
export async function openRelaysClient(
  scheduler: Scheduler,
  executorOf: ExecutorOf,
  { words, hiddenWords, iterations }: Relays,
): Promise<Client> {
  const kernel = await kernels.relay();
  const geometry = { grid: hiddenWords / BLOCK, block: BLOCK };
  // Requests share these, so they run one after another, as those of a captured body do.
  const hidden = Array.from({ length: 3 }, () => scheduler.data({ dtype: 'uint32', shape: [hiddenWords] }));
  const lengths = [...hidden.map(() => hiddenWords), words];
  const cases = Array.from({ length: INPUTS }, (_, index) => {
    const input: Uint32Array = Uint32Array.from({ length: words }, (_, word) => (index + 1) * (word + 1));
    return { input, expected: bytesOf(lengths.reduce(relayOnCpu, input)) };
  });

  let [sent, wrong] = [0, 0];
  return {
    async request() {
      const { input, expected } = cases[sent++ % INPUTS] as (typeof cases)[number];
      const scope = scheduler.scope();
      const gpu = executorOf(scope);
      const output = scope.data({ dtype: 'uint32', shape: [words] });
      let from: Data<'uint32'> = scope.data(input);
      for (const to of [...hidden, output]) {
        gpu.launch(kernel, geometry, lengthOf(from), lengthOf(to), iterations, from.read(), to.write());
        from = to;
      }
      if (!expected.equals(bytesOf(await output.get()))) wrong++;
      return scope;
    },
    async finish() {
      for (const data of hidden) await data.close();
      return wrong;
    },
  };
}

const lengthOf = ({ shape }: Data<'uint32'>): number => shape[0] as number;
const bytesOf = ({ buffer, byteOffset, byteLength }: Uint32Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

function relayOnCpu(input: Uint32Array, length: number): Uint32Array {
  return new Uint32Array(length).map((_, word) => {
    let sum = word;
    for (let i = word % input.length; i < input.length; i += length) sum += input[i] as number;
    return sum;
  });
}
