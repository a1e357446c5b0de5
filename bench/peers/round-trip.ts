// Makes one empty round trip through round_trip.cc for each launch that the latency section awaits.
// The reply is so quick that the event loop seldom sleeps, as it must for a real launch. So this is the
// least that a trip can cost, and the target built on it is the strictest.
import { createRequire } from 'node:module';
import { readGraph } from '../graphs/file.js';
import { time } from '../harness/clock.js';
import { builtPath } from '../harness/paths.js';
import { printSample, readRequest } from '../harness/protocol.js';

interface Addon {
  trip(): Promise<void>;
  close(): void;
}

const { rounds, operands } = readRequest();
const addon: Addon = createRequire(import.meta.url)(builtPath('round_trip.node'));

for (const { name, tasks } of operands.map(readGraph)) {
  const trips = async () => {
    for (let i = 0; i < tasks.length; i++) await addon.trip();
  };
  const seconds: number[] = [];
  for (let round = 0; round < rounds; round++) seconds.push((await time(trips)).seconds);
  await printSample({ name, seconds });
}
addon.close();
