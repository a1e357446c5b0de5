import { ExecPlace } from 'execplace';
import { expect } from 'vitest';
import { compileStep, counter, newScheduler, one, read, stepped } from './fixtures.js';

const device = ExecPlace.device(0);
const step = await compileStep();

/** Words on the GPU, beside what they should hold. */
function newCells(scheduler, count) {
  const cells = Array.from({ length: count }, () => ({ data: counter(scheduler), value: 0 }));
  return {
    step(executor, to, from, salt = 1) {
      const [out, input] = [cells[to], cells[from]];
      out.value = stepped(out.value, input?.value ?? 0, salt);
      return executor.launch(step, one, out.data.readWrite(), true, input?.data.read() ?? null, salt);
    },
    async check() {
      expect(await Promise.all(cells.map(({ data }) => read(data)))).toEqual(cells.map(({ value }) => value));
    },
    cells,
  };
}

export function setUp(options, count = 17) {
  const scheduler = newScheduler(options);
  return { scheduler, gpu: scheduler.on(device), words: newCells(scheduler, count) };
}

/** A sequence with no shorter period. */
export function scrambled(length) {
  let state = length;
  const next = () => {
    state = (state * 48271) % 2147483647;
    return state % 8;
  };
  return Array.from({ length }, () => [next(), next()]);
}
