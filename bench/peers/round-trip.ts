// Makes one empty round trip through round_trip.cc for each launch that the latency section awaits.
// The reply is so quick that the event loop seldom sleeps, as it must for a real launch. So this is the
// least that a trip can cost, and the target built on it is the strictest.
import { createRequire } from 'node:module';
import { time } from '../harness/clock.js';
import { builtPath } from '../harness/paths.js';
import { printSample, readBatch } from '../harness/protocol.js';

interface Addon {
  trip(): Promise<void>;
  close(): void;
}

const { jobs } = await readBatch();
const addon: Addon = createRequire(import.meta.url)(builtPath('round_trip.node'));

for (const { contender, name, rounds, work } of jobs) {
  if (work.kind !== 'loop') throw new Error(`a round trip stands for no part of a ${work.kind} job`);
  const trips = async () => {
    for (let i = 0; i < work.roundTasks; i++) await addon.trip();
  };
  const seconds: number[] = [];
  for (let round = 0; round < rounds; round++) seconds.push((await time(trips)).seconds);
  await printSample({ contender, name, seconds });
}
addon.close();
