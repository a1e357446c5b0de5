import { setImmediate } from 'node:timers/promises';
import { ExecPlace, type Scheduler } from 'execplace';
import type { Pointwise, Stage } from '../harness/protocol.js';
import type { Run } from './rounds.js';
import { sawtooth } from './sawtooth.js';

export async function openPointwise(
  scheduler: Scheduler,
  { stages, isJoined, length, period, roundCalls, fusingMs }: Pointwise,
  mayFuse: boolean,
): Promise<Run> {
  const gpu = scheduler.on(ExecPlace.device(0));
  const newVector = () => scheduler.data({ dtype: 'float32', shape: [length] });
  const x = sawtooth(scheduler, 'float32', [length], period);
  const y = newVector();
  const bodies = isJoined ? [bodyOf(stages)] : stages.map((stage) => bodyOf([stage]));

  const call = () => {
    let from = x;
    for (let stage = 0; stage < bodies.length; stage++) {
      const to = stage === bodies.length - 1 ? y : newVector();
      gpu.parallelFor(length, { from: from.read(), to: to.write() }, bodies[stage] as string);
      if (from !== x) from.close();
      from = to;
    }
  };
  const round = () => {
    for (let done = 0; done < roundCalls; done++) call();
    return scheduler.wait();
  };

  // The bodies are compiled here, so that the wait for fusion does not count that time.
  call();
  await scheduler.wait();
  if (mayFuse && !isJoined) await repeatUntilFused(scheduler, round, fusingMs);

  return {
    scheduler,
    prepare: () => gpu.parallelFor(length, { y: y.write() }, 'y[i] = 0;').done,
    round,
    finish: async () => {
      const values = await y.get();
      const repeats = bytesOf(values.subarray(period)).equals(bytesOf(values.subarray(0, -period)));
      return [...values.subarray(0, period), Number(repeats)];
    },
  };
}

function bodyOf(stages: readonly Stage[]): string {
  return `to[i] = ${stages.reduce(expressionOf, 'from[i]')};`;
}

function expressionOf(value: string, { operation, operand }: Stage): string {
  const constant = `float(${operand})`;
  if (operation === 'maximum') return `max(${value}, ${constant})`;
  return `(${value} ${operation === 'add' ? '+' : '*'} ${constant})`;
}

/** Fusion begins once the loops have repeated, and the event loop has heard that their kernel is compiled. */
async function repeatUntilFused(scheduler: Scheduler, round: Run['round'], limitMs: number): Promise<void> {
  const end = performance.now() + limitMs;
  while (scheduler.stats().fusedTasks === 0 && performance.now() < end) {
    await round();
    await setImmediate();
  }
}

const bytesOf = ({ buffer, byteOffset, byteLength }: Float32Array) =>
  Buffer.from(buffer, byteOffset, byteLength);
