// The ways in which a program grows. Each does `units` of work, closes what it made, and counts the right results.
import { type Access, type Data, ExecPlace, type Scheduler, type Tile, type Workspace } from 'execplace';
import type { Axis } from '../harness/protocol.js';

export interface Setting {
  readonly scheduler: Scheduler;
  /** Another scheduler, whose memory can be adopted. */
  readonly lender: Scheduler;
  readonly units: number;
  /** Launches `to[0] = from[at] + 1`, or `to[0] = at + 1`. */
  advance(to: Tile<'uint32'>, from: Tile<'uint32'> | null, at?: number, within?: Workspace): void;
  /** To be awaited once, when the most is live. */
  peak(): Promise<void>;
}

type Words = Data<'uint32'>;

const WORD_BYTES = Uint32Array.BYTES_PER_ELEMENT;
const INPUTS = 16;
const INPUT_WORDS = 1024;

/** The output fits, beside five of the inputs. */
export const evictingLimit = (units: number): number => (units + 5 * INPUT_WORDS) * WORD_BYTES;

const wordsIn = (workspace: Workspace, length = 1, fill = 0): Words =>
  workspace.data({ dtype: 'uint32', shape: [length], fill });

const many = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, index) => make(index));

function closeAll(all: readonly { close(): void }[]): void {
  for (const each of all) each.close();
}

/** Closes the data, and gives its first word. */
async function takeWord(data: Words): Promise<number> {
  const [word = Number.NaN] = await data.get();
  data.close();
  return word;
}

/** Closes the data, and counts the words that are one more than their index. */
async function takeTally(data: Words, isRight = (word: number, i: number) => word === i + 1) {
  const words = await data.get();
  data.close();
  return words.filter(isRight).length;
}

/** Holds later tasks on the data, until the result is called. */
function hold(scheduler: Scheduler, access: Access): () => void {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  scheduler.on(ExecPlace.host()).run([access], () => released);
  return release;
}

const appends =
  (readsPast: boolean) =>
  async ({ scheduler, units, advance, peak }: Setting) => {
    const array = wordsIn(scheduler, units);
    for (let i = 0; i < units; i++) {
      const row = array.rows(i, i + 1);
      if (readsPast && i > 0) advance(row, array.rows(0, i), i - 1);
      else advance(row, null, i);
    }
    await scheduler.wait();
    await peak();
    return takeTally(array);
  };

export const AXES: Record<Axis, (setting: Setting) => Promise<number>> = {
  async data({ scheduler, units, advance, peak }) {
    const all = many(units, () => wordsIn(scheduler));
    for (const [i, data] of all.entries()) advance(data, all[i - 1] ?? null);
    await scheduler.wait();
    await peak();
    const count = await takeWord(all.pop() as Words);
    closeAll(all);
    return count;
  },

  async tiles({ scheduler, units, advance, peak }) {
    const whole = wordsIn(scheduler, units);
    const tiles = whole.tiles(units);
    for (const [i, tile] of tiles.entries()) advance(tile, tiles[i - 1] ?? null);
    await scheduler.wait();
    await peak();
    return takeTally(whole);
  },

  async readers({ scheduler, units, advance, peak }) {
    const shared = wordsIn(scheduler);
    const release = hold(scheduler, shared.readWrite());
    const [host, gpu] = [scheduler.on(ExecPlace.host()), scheduler.on(ExecPlace.device(0))];
    let count = 0;
    for (let i = 0; i < units; i++) {
      if (i % 2 === 0) gpu.run([shared.read()], () => void count++);
      else host.run([shared.read()], ([words]) => void (words[0] === 0 && count++));
    }
    advance(shared, shared);
    await peak();
    release();
    return (await takeWord(shared)) * count;
  },

  async held({ scheduler, units, advance, peak }) {
    const counter = wordsIn(scheduler);
    const release = hold(scheduler, counter.readWrite());
    for (let i = 0; i < units; i++) advance(counter, counter);
    await peak();
    release();
    return takeWord(counter);
  },

  async scopes({ scheduler, units, advance, peak }) {
    const counter = wordsIn(scheduler);
    const scopes = many(units, () => scheduler.scope());
    for (const scope of scopes) advance(counter, counter, 0, scope);
    await scheduler.wait();
    await peak();
    for (const scope of scopes) await scope.close();
    return takeWord(counter);
  },

  async waits({ scheduler, units, advance, peak }) {
    const counter = wordsIn(scheduler);
    for (let i = 0; i < units; i++) {
      advance(counter, counter);
      await scheduler.wait();
    }
    await peak();
    return takeWord(counter);
  },

  async 'pending-waits'({ scheduler, units, advance, peak }) {
    const counter = wordsIn(scheduler);
    const release = hold(scheduler, counter.readWrite());
    const waits = many(units, () => {
      advance(counter, counter);
      return scheduler.wait();
    });
    await peak();
    release();
    await Promise.all(waits);
    return takeWord(counter);
  },

  async adoptions({ scheduler, lender, units, advance, peak }) {
    const memory = wordsIn(lender, units);
    const loan = await lender.lend(memory.readWrite(ExecPlace.device(0).dataPlace));
    const all = many(units, (i) =>
      scheduler.adopt({ pointer: loan.pointer + BigInt(i * WORD_BYTES), dtype: 'uint32', shape: [1] }),
    );
    for (const [i, data] of all.entries()) advance(data, null, i);
    await scheduler.wait();
    await peak();
    closeAll(all);
    await scheduler.wait();
    loan.close();
    return takeTally(memory);
  },

  async accesses({ scheduler, units, peak }) {
    const all = many(units, () => wordsIn(scheduler));
    const host = scheduler.on(ExecPlace.host());
    const [writes, reads] = [all.map((data) => data.write()), all.map((data) => data.read())];
    host.run(writes, (views) => {
      for (const [i, words] of views.entries()) words[0] = i;
    });
    scheduler.on(ExecPlace.device(0)).run(reads, () => {});
    const count = await host.run(reads, async (views) => {
      await peak();
      return views.filter((words, i) => words[0] === i).length;
    }).done;
    closeAll(all);
    return count;
  },

  appends: appends(false),
  'reading-appends': appends(true),

  async 'copied-appends'({ scheduler, units, advance, peak }) {
    const [cache, row] = [wordsIn(scheduler, units), wordsIn(scheduler, 1, 1)];
    for (let i = 0; i < units; i++) {
      scheduler.on(ExecPlace.device(0)).copy(row, cache.rows(i, i + 1));
      advance(row, cache.rows(0, i + 1), i);
    }
    await scheduler.wait();
    await peak();
    row.close();
    return takeTally(cache);
  },

  async subtasks({ scheduler, units, advance, peak }) {
    const [outer, inner] = [wordsIn(scheduler), wordsIn(scheduler)];
    const host = scheduler.on(ExecPlace.host());
    host.run([outer.readWrite()], async () => {
      for (let i = 0; i < units; i++)
        await host.run([inner.readWrite()], ([words]) => void words.fill((words[0] ?? 0) + 1)).done;
      await peak();
    });
    for (let i = 0; i < units; i++) advance(outer, outer);
    return Math.min(await takeWord(outer), await takeWord(inner));
  },

  async eviction({ scheduler, units, advance, peak }) {
    const output = wordsIn(scheduler, units);
    const inputs = many(INPUTS, (i) => wordsIn(scheduler, INPUT_WORDS, i));
    for (const [i, tile] of output.tiles(units).entries()) {
      advance(tile, inputs[i % INPUTS] ?? null);
      await scheduler.wait();
    }
    await peak();
    closeAll(inputs);
    if (scheduler.stats().evictions < units / 2) throw new Error('Fewer than half of the steps evicted.');
    return takeTally(output, (word, i) => word === (i % INPUTS) + 1);
  },
};
