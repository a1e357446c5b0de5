// A whole pipeline, by each of the ways that an item can take through the host.
import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ExecPlace, type Scheduler, type Scope } from 'execplace';
import type { Flow, Footprint } from '../harness/protocol.js';
import { openRelay, type Relay } from './relay.js';
import type { Run } from './rounds.js';

/** The usual one. */
export const DEPTH = 4;

/** So that what an item uses again is no longer in flight. */
const RING = DEPTH + 1;

export const ringOf = <Slot>(make: () => Slot): ((item: number) => Slot) => {
  const slots = Array.from({ length: RING }, make);
  return (item) => slots[item % RING] as Slot;
};

/** Its result is the output, unless it has checked that itself. */
type Callback = (item: number, scope: Scope, isThorough: boolean) => unknown;

function throughArrays(relay: Relay, reuses: boolean): Callback {
  const inputs = ringOf(relay.newInput);
  const results = reuses ? ringOf(() => new Uint32Array(relay.outWords)) : undefined;
  return (item, scope) => {
    const input = scope.data(inputs(item).fill(item, 0, 1));
    const output = scope.data({ dtype: 'uint32', shape: [relay.outWords] });
    relay.launch(scope.on(ExecPlace.device(0)), input, output);
    return results ? output.get({ into: results(item) }) : output;
  };
}

/** Host tasks see the scheduler's own pinned memory, so only the bus copies. */
function inPlace(scheduler: Scheduler, relay: Relay): Callback {
  const contents = relay.newInput();
  const inputs = ringOf(() => scheduler.data(contents));
  const outputs = ringOf(() => scheduler.data({ dtype: 'uint32', shape: [relay.outWords] }));
  return (item, scope, isThorough) => {
    const host = scope.on(ExecPlace.host());
    host.run([inputs(item).readWrite()], ([words]) => void words.fill(item, 0, 1));
    relay.launch(scope.on(ExecPlace.device(0)), inputs(item), outputs(item));
    return host.run([outputs(item).read()], ([words]) => relay.check(words, item, isThorough));
  };
}

export async function openPipeline(scheduler: Scheduler, flow: Flow): Promise<Run> {
  const { route, roundItems, footprintsAt = [] } = flow;
  const relay = await openRelay(flow);
  const callback =
    route === 'in place' ? inPlace(scheduler, relay) : throughArrays(relay, route === 'reused');
  const footprints: Footprint[] = [];
  let drawn = 0;
  let checked = 0;

  function* draw(count: number) {
    for (let i = 0; i < count; i++) yield drawn++;
  }

  async function pass(count: number, isThorough: boolean): Promise<void> {
    const results = scheduler.pipeline(draw(count), (item, scope) => callback(item, scope, isThorough));
    for await (const words of results) {
      if (route !== 'in place') relay.check(words as Uint32Array, checked, isThorough);
      if (footprintsAt.includes(++checked)) footprints.push(await footprintOf(scheduler));
    }
  }

  return {
    scheduler,
    footprints,
    round: () => pass(roundItems, false),
    finish: async () => {
      const timed = checked;
      await pass(2, true);
      return [timed];
    },
  };
}

/** Arrays are freed some time after the collection that finds them dead, and the next collection waits for that. */
export async function footprintOf(scheduler: Scheduler): Promise<Footprint> {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  collect();
  await setImmediate();
  collect();
  const { rss, heapUsed, arrayBuffers } = process.memoryUsage();
  const { hostBytes, deviceBytes } = scheduler.stats();
  return { rss, heapUsed, arrayBuffers, hostBytes, deviceBytes };
}
