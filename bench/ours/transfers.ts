import { ExecPlace, Scheduler } from 'execplace';
import { BUFFER_WORDS } from '../graphs/graph.js';
import { time } from '../harness/clock.js';
import type { Job, Sample, Transfers } from '../harness/protocol.js';
import { kernels } from './kernels.js';

const BLOCK = 256;
const ONE_BLOCK = { grid: 1, block: BUFFER_WORDS };

/** A way to the device and back. Only `upload` and `download` are timed. */
interface Route {
  fill(round: number): unknown;
  upload(): Promise<unknown>;
  download(): Promise<unknown>;
  verify(round: number): unknown;
}

export async function timeTransfers(
  { contender, name, rounds }: Job,
  { memory, bytes }: Transfers,
): Promise<Sample[]> {
  const [mix, invert] = await Promise.all([kernels.mix(), kernels.invert()]);
  const count = bytes / Uint32Array.BYTES_PER_ELEMENT;
  const scheduler = new Scheduler({ replay: 'off' });
  const host = scheduler.on(ExecPlace.host());
  const gpu = scheduler.on(ExecPlace.device(0));
  const data = scheduler.data({ dtype: 'uint32', shape: [count] });
  const probe = scheduler.data({ dtype: 'uint32', shape: [BUFFER_WORDS] });

  // Data moves when a task needs it, so a copy is timed through the smallest task that does.
  const readOnDevice = () => gpu.launch(mix, ONE_BLOCK, 0, 0, probe.write(), data.read(), null, null).done;

  // A host task sees the data's own pinned copy.
  const throughHostTasks = (): Route => ({
    fill: (round) => host.run([data.write()], ([words]) => fill(words, round)).done,
    upload: readOnDevice,
    download: () => host.run([data.read()], () => {}).done,
    verify: (round) => host.run([data.read()], ([words]) => verify(words, round, memory)).done,
  });
  const throughArray = (words: Uint32Array): Route => ({
    fill: (round) => fill(words, round),
    upload: () => {
      data.set(words);
      return readOnDevice();
    },
    download: () => data.get({ into: words }),
    verify: (round) => verify(words, round, memory),
  });
  const route = memory === 'pinned' ? throughHostTasks() : throughArray(new Uint32Array(count));

  const uploads: number[] = [];
  const downloads: number[] = [];
  for (let round = 0; round < rounds; round++) {
    await route.fill(round);
    uploads.push((await time(route.upload)).seconds);
    await gpu.launch(invert, { grid: Math.ceil(count / BLOCK), block: BLOCK }, count, data.readWrite()).done;
    downloads.push((await time(route.download)).seconds);
    await route.verify(round);
  }

  await scheduler.close();
  return [
    { contender, name: `${name}-upload`, seconds: uploads },
    { contender, name: `${name}-download`, seconds: downloads },
  ];
}

/** It changes with the round, so a copy that was left out cannot pass on an earlier round's bytes. */
function pattern(index: number, round: number): number {
  return (Math.imul(index, 0x9e3779b1) + round) | 0;
}

function fill(words: Uint32Array, round: number): void {
  for (let i = 0; i < words.length; i++) words[i] = pattern(i, round);
}

function verify(words: ArrayLike<number>, round: number, memory: string): void {
  for (let i = 0; i < words.length; i++) {
    if (words[i] !== ~pattern(i, round) >>> 0)
      throw new Error(`word ${i} came back wrong from ${memory} copies`);
  }
}
