import { BUFFER_WORDS, type Graph } from './graph.js';

function absorb(state: number, value: number): number {
  const product = Math.imul(state ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** What the buffers hold after the tasks have run one by one, `rounds` times over. It mirrors kernels.cu. */
export function evaluate({ initial, tasks }: Graph, rounds: number): Uint32Array {
  const words = initial.slice();
  const word = (buffer: number, i: number) => words[buffer * BUFFER_WORDS + i] ?? 0;
  for (let round = 0; round < rounds; round++) {
    for (const { salt, output, mode, inputs } of tasks) {
      for (let i = 0; i < BUFFER_WORDS; i++) {
        let state = absorb(mode === 'readWrite' ? word(output, i) : i, salt);
        for (const input of inputs) state = absorb(state, word(input, i));
        words[output * BUFFER_WORDS + i] = state;
      }
    }
  }
  return words;
}
