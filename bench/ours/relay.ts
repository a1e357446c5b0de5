// An item of the pipelines section: its input, its kernel, and the check of its output.
import type { Data, Executor, GpuPlace } from 'execplace';
import type { Flow } from '../harness/protocol.js';
import { kernels } from './kernels.js';

const STEP = 0x9e3779b1;
const BLOCK = 256;

/** In a timed round, where a check of every word would be the slowest stage. */
const SAMPLED_WORDS = 16;

export type Relay = Awaited<ReturnType<typeof openRelay>>;

export async function openRelay({ inBytes, outBytes, iterations, grid }: Flow) {
  const kernel = await kernels.relay();
  const inWords = inBytes / Uint32Array.BYTES_PER_ELEMENT;
  const outWords = outBytes / Uint32Array.BYTES_PER_ELEMENT;
  const terms = Math.max(inWords / outWords, 1);

  /** An input's first word is its item's number, so that no other item's upload or result can pass. */
  function expectedAt(index: number, item: number): number {
    const first = index % inWords;
    const indices = terms * first + (outWords * terms * (terms - 1)) / 2;
    return (index + Math.imul(indices, STEP) + (first === 0 ? item : 0)) >>> 0;
  }

  return {
    inWords,
    outWords,

    newInput(): Uint32Array {
      const words = new Uint32Array(inWords);
      for (let i = 0; i < inWords; i++) words[i] = Math.imul(i, STEP);
      return words;
    },

    launch: (gpu: Executor<GpuPlace>, input: Data<'uint32'>, output: Data<'uint32'>) =>
      gpu.launch(kernel, { grid, block: BLOCK }, inWords, outWords, iterations, input.read(), output.write()),

    check(words: Uint32Array, item: number, isThorough: boolean): void {
      const stride = isThorough ? 1 : Math.floor((outWords - 1) / (SAMPLED_WORDS - 1));
      for (let index = 0; index < outWords; index += stride) {
        if (words[index] !== expectedAt(index, item))
          throw new Error(`word ${index} of item ${item} is wrong`);
      }
    },
  };
}
