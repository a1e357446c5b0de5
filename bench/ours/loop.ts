import { ExecPlace, type Scheduler } from 'execplace';
import { BUFFER_WORDS, type Loop } from '../graphs/graph.js';
import { kernels } from './kernels.js';
import type { Run } from './rounds.js';

/** The plain loop, as a user writes it. */
export async function openLoop(scheduler: Scheduler, loop: Loop): Promise<Run> {
  const { launchNext, contents } = await setUp(scheduler, loop);
  const { roundTasks, waitTasks } = loop;
  const awaitEach = async () => {
    for (let i = 0; i < roundTasks; i++) await launchNext().done;
  };
  const submitUntilWait = () => {
    for (let i = 0; i < waitTasks; i++) launchNext();
  };
  const awaitInBulk = async () => {
    for (let done = 0; done < roundTasks; done += waitTasks) {
      submitUntilWait();
      await scheduler.wait();
    }
  };
  return { scheduler, round: waitTasks === 1 ? awaitEach : awaitInBulk, finish: contents };
}

/** Records all of the loop's tasks. A round launches the recording as often as it takes, and waits once. */
export async function openRecordedLoop(scheduler: Scheduler, loop: Loop): Promise<Run> {
  const { launchNext, contents } = await setUp(scheduler, loop);
  const graph = await scheduler.record(() => {
    for (let i = 0; i < loop.tasks.length; i++) launchNext();
  });
  return {
    scheduler,
    round: () => {
      for (let done = 0; done < loop.roundTasks; done += loop.tasks.length) graph.launch();
      return scheduler.wait();
    },
    finish: async () => {
      await graph.close();
      return contents();
    },
  };
}

async function setUp(scheduler: Scheduler, { initial, tasks, drift, slow, geometry }: Loop) {
  const gpu = scheduler.on(ExecPlace.device(0));
  const kernel = await (slow ? kernels.mixSlowly() : kernels.mix());
  const buffers = Array.from({ length: initial.length / BUFFER_WORDS }, (_, i) =>
    scheduler.data(Uint32Array.from(initial.slice(i * BUFFER_WORDS, (i + 1) * BUFFER_WORDS))),
  );
  // An empty task moves a buffer to the device, where the peers' buffers start too.
  for (const buffer of buffers) gpu.run([buffer.readWrite()], () => {});
  await scheduler.wait();

  const steps = tasks.map(({ salt, mode, output, inputs }) => {
    const out = buffers[output];
    if (!out) throw new Error(`the loop has no buffer ${output}`);
    const [a, b, c] = inputs.map((input) => buffers[input]);
    return { salt, keep: mode === 'readWrite' ? 1 : 0, out, a, b, c };
  });

  let submitted = 0;
  // The accesses are made anew for every launch, inside the timing, as they are in a user's loop.
  const launchNext = () => {
    const index = submitted++;
    const { salt, keep, out, a, b, c } = steps[index % steps.length] as (typeof steps)[number];
    return gpu.launch(
      kernel,
      geometry,
      salt + drift * index,
      keep,
      keep ? out.readWrite() : out.write(),
      a ? a.read() : null,
      b ? b.read() : null,
      c ? c.read() : null,
    );
  };
  const contents = async () =>
    (await Promise.all(buffers.map((buffer) => buffer.get()))).flatMap((words) => [...words]);
  return { launchNext, contents };
}
