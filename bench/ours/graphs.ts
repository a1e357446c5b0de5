import { ExecPlace, Scheduler } from 'execplace';
import { BUFFER_WORDS, type Graph } from '../graphs/graph.js';
import { type Timing, time } from '../harness/clock.js';
import type { Sample } from '../harness/protocol.js';
import { mix, ONE_BLOCK } from './kernels.js';

export async function timeGraph(graph: Graph, rounds: number, waitFor: 'round' | 'task'): Promise<Sample> {
  const scheduler = new Scheduler({ replay: 'off' });
  const gpu = scheduler.on(ExecPlace.device(0));
  const buffers = Array.from({ length: graph.initial.length / BUFFER_WORDS }, (_, i) =>
    scheduler.data(graph.initial.slice(i * BUFFER_WORDS, (i + 1) * BUFFER_WORDS)),
  );

  const steps = graph.tasks.map(({ salt, mode, output, inputs }) => {
    const out = buffers[output];
    if (!out) throw new Error(`${graph.name} has no buffer ${output}`);
    const [a, b, c] = inputs.map((input) => buffers[input]);
    return { salt, keep: mode === 'readWrite' ? 1 : 0, out, a, b, c };
  });

  // The accesses are made anew for every launch, inside the timing, as they are in a user's loop.
  const launch = ({ salt, keep, out, a, b, c }: (typeof steps)[number]) =>
    gpu.launch(
      mix,
      ONE_BLOCK,
      salt,
      keep,
      keep ? out.readWrite() : out.write(),
      a ? a.read() : null,
      b ? b.read() : null,
      c ? c.read() : null,
    );
  const runRound = {
    round: () => {
      for (const step of steps) launch(step);
      return scheduler.wait();
    },
    task: async () => {
      for (const step of steps) await launch(step).done;
    },
  }[waitFor];

  const timings: Timing[] = [];
  for (let round = 0; round < rounds; round++) timings.push(await time(runRound));

  const contents = await Promise.all(buffers.map((buffer) => buffer.get()));
  await scheduler.close();
  return {
    name: graph.name,
    seconds: timings.map((timing) => timing.seconds),
    busySeconds: timings.map((timing) => timing.busySeconds),
    buffers: contents.flatMap((words) => [...words]),
  };
}
