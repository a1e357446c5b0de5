// Each stage of a pipeline by itself, on the same sizes and with nothing else running.
import { ExecPlace, type Scheduler } from 'execplace';
import type { Flow } from '../harness/protocol.js';
import { DEPTH, openPipeline, ringOf } from './pipeline.js';
import { openRelay, type Relay } from './relay.js';
import type { Run } from './rounds.js';

interface Stage {
  /** Awaited only if it gives a promise. */
  step(item: number): unknown;
  drain?(): Promise<unknown>;
  check(): Promise<void>;
}

const outputOf = (scheduler: Scheduler, { outWords }: Relay) =>
  scheduler.data({ dtype: 'uint32', shape: [outWords] });

/** An array's way into pinned memory, which is what `data(array)` costs. */
function copyIn(scheduler: Scheduler, relay: Relay): Stage {
  const arrays = ringOf(relay.newInput);
  const inputs = ringOf(() => scheduler.data({ dtype: 'uint32', shape: [relay.inWords] }));
  return {
    step: (item) => inputs(item).set(arrays(item)),
    async check() {
      const output = outputOf(scheduler, relay);
      relay.launch(scheduler.on(ExecPlace.device(0)), inputs(0), output);
      relay.check(await output.get(), 0, true);
    },
  };
}

function compute(scheduler: Scheduler, relay: Relay): Stage {
  const contents = relay.newInput();
  const inputs = ringOf(() => scheduler.data(contents));
  const outputs = ringOf(() => outputOf(scheduler, relay));
  const gpu = scheduler.on(ExecPlace.device(0));
  return {
    step: (item) => relay.launch(gpu, inputs(item), outputs(item)),
    check: async () => relay.check(await outputs(0).get(), 0, true),
  };
}

/** After its first `get`, data is in pinned memory, so the later ones only copy it out. */
function copyOut(scheduler: Scheduler, relay: Relay, { route }: Flow): Stage {
  const input = scheduler.data(relay.newInput());
  const outputs = ringOf(() => {
    const output = outputOf(scheduler, relay);
    relay.launch(scheduler.on(ExecPlace.device(0)), input, output);
    return output;
  });
  const results = route === 'reused' ? ringOf(() => new Uint32Array(relay.outWords)) : undefined;
  const get = (item: number) => outputs(item).get({ into: results?.(item) });
  // New arrays are filled on other threads, so as many are under way as in a pipeline.
  const underWay: Promise<unknown>[] = [];
  return {
    step: (item) => (underWay.push(get(item)) === DEPTH ? underWay.shift() : undefined),
    drain: () => Promise.all(underWay.splice(0)),
    check: async () => relay.check(await get(0), 0, true),
  };
}

const STAGES = { 'copy-in': copyIn, compute, 'copy-out': copyOut };

export async function openFlow(scheduler: Scheduler, flow: Flow): Promise<Run> {
  if (flow.part === 'whole') return openPipeline(scheduler, flow);
  const stage = STAGES[flow.part](scheduler, await openRelay(flow), flow);
  let items = 0;
  return {
    scheduler,
    round: async () => {
      for (let i = 0; i < flow.roundItems; i++) {
        const step = stage.step(items++);
        if (step instanceof Promise) await step;
      }
      await stage.drain?.();
      await scheduler.wait();
    },
    finish: async () => {
      await stage.check();
      return [items];
    },
  };
}
