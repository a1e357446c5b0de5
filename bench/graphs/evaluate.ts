import { BUFFER_WORDS, type Loop, type Task } from './graph.js';

function absorb(state: number, value: number): number {
  const product = Math.imul(state ^ value, 0x9e3779b1);
  return product ^ (product >>> 15);
}

/** What the buffers hold after the tasks of so many rounds have run one by one. It mirrors kernels.cu. */
export function evaluate({ initial, tasks, roundTasks, drift }: Loop, rounds: number): Uint32Array {
  const words = Int32Array.from(initial);
  const word = (at: number) => words[at] ?? 0;
  for (let index = 0; index < rounds * roundTasks; index++) {
    const { salt, output, mode, inputs } = tasks[index % tasks.length] as Task;
    const out = output * BUFFER_WORDS;
    const keeps = mode === 'readWrite';
    const scalar = salt + drift * index;
    for (let i = 0; i < BUFFER_WORDS; i++) words[out + i] = absorb(keeps ? word(out + i) : i, scalar);
    for (const input of inputs) {
      const from = input * BUFFER_WORDS;
      for (let i = 0; i < BUFFER_WORDS; i++) words[out + i] = absorb(word(out + i), word(from + i));
    }
  }
  return new Uint32Array(words.buffer);
}
