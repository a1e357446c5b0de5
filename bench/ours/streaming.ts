import { ExecPlace, type Scheduler } from 'execplace';
import type { Streaming } from '../harness/protocol.js';
import { kernels } from './kernels.js';
import type { Run } from './rounds.js';

const BLOCK = 256;
/** Enough to fill a GPU, and few enough that their atomic additions cost nothing beside a copy. */
const MOST_BLOCKS = 512;

export async function openStreaming(
  scheduler: Scheduler,
  { memoryLimit, chunks: chunkCount, chunkBytes, roundSweeps, mode }: Streaming,
): Promise<Run> {
  const [start, read, update] = await Promise.all([
    kernels.startChunk(),
    kernels.readChunk(),
    kernels.updateChunk(),
  ]);
  const place = ExecPlace.device(0);
  const gpu = scheduler.on(place);
  const words = chunkBytes / Uint32Array.BYTES_PER_ELEMENT;
  const geometry = { grid: Math.min(Math.ceil(words / BLOCK), MOST_BLOCKS), block: BLOCK };
  const tallies = scheduler.data({ dtype: 'uint32', shape: [chunkCount], fill: 0 });
  const chunks = Array.from({ length: chunkCount }, () =>
    scheduler.data({ dtype: 'uint32', shape: [words] }),
  );
  for (const [index, chunk] of chunks.entries())
    gpu.launch(start, geometry, words, index * words, chunk.write());
  await scheduler.wait();

  let version = 0;
  const sweep = async (writes: boolean) => {
    for (const [index, chunk] of chunks.entries()) {
      await scheduler.ready(place);
      const first = index * words;
      if (writes) gpu.launch(update, geometry, words, first, version, chunk.readWrite(), tallies.readWrite());
      else gpu.launch(read, geometry, words, first, version, chunk.read(), tallies.readWrite());
    }
    if (writes) version++;
  };

  return {
    scheduler,
    round: async () => {
      for (let i = 0; i < roundSweeps; i++) await sweep(mode === 'readWrite');
      await scheduler.wait();
    },
    finish: async () => {
      // Nothing has seen the last sweep's writes yet.
      await sweep(false);
      const values = [...(await tallies.get())];
      const { peakDeviceBytes } = scheduler.stats();
      if (peakDeviceBytes > memoryLimit)
        throw new Error(`${peakDeviceBytes} bytes were held on the device, under a limit of ${memoryLimit}`);
      return values;
    },
  };
}
