import { setImmediate } from 'node:timers/promises';
import { ExecPlace } from 'execplace';
import { onTestFinished } from 'vitest';
import { compileAdd, newScheduler } from './fixtures.js';

export const device = ExecPlace.device(0);
export const add = await compileAdd();
export const PAIR = { dtype: 'int32', shape: [2] };

export const pair = (id) => Int32Array.of(id, -id);
export const answerTo = (id) => Int32Array.of(id + 100, 100 - id);

/** Adds 100 to every element of a batch of pairs. */
export function addHundred(batch, scope, where = device) {
  scope.on(where).launch(add, { grid: 1, block: 2 * batch.shape[0] }, batch.readWrite(), 100);
  return batch;
}

/** A batcher of pairs. `batches` has each batch's ids, with the padding. `before` may delay or fail a batch. */
export function watched(options, before = (_index, _ids) => {}, scheduler = newScheduler()) {
  const batches = [];
  const batcher = scheduler.batcher({ input: PAIR, ...options }, async (batch, scope) => {
    const index = batches.push(undefined) - 1;
    batches[index] = [...(await batch.get())].filter((_, at) => at % 2 === 0);
    await before(index, batches[index]);
    return addHundred(batch, scope);
  });
  return { scheduler, batcher, batches, run: (id, runOptions?) => batcher.run(pair(id), runOptions) };
}

/** `watched`, but each batch stays in flight until `release(index)`. */
export function stalled(options) {
  const scheduler = newScheduler();
  const gates = Array.from({ length: 16 }, () => {
    const gate = {};
    gate.opened = new Promise((resolve) => Object.assign(gate, { open: resolve }));
    return gate;
  });
  const releaseAll = () => {
    for (const gate of gates) gate.open();
  };
  onTestFinished(releaseAll);
  return {
    ...watched(options, (index) => gates[index].opened, scheduler),
    release: (index) => gates[index].open(),
    releaseAll,
  };
}

/** Lets a batcher send all that it will. */
export async function turns() {
  for (let turn = 0; turn < 3; turn++) await setImmediate();
}
