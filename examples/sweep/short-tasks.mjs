// The same workload, with the key stretching in short tasks. Preemption can hold an item between any two of them,
// while in workload.mjs a request must wait for a whole kernel.
//
//   node dist/src/tools/cli/main.js sweep examples/sweep/short-tasks.mjs --p99 1.5ms --rate 100,500
import { checkDigests, keys, rounds } from './workload.mjs';

export { setup, urgent } from './workload.mjs';

/** It divides `rounds`. */
const STEPS = process.env.EXECPLACE_DRIVER === 'simulator' ? 2 : 20;

const STRETCH = `
  const unsigned key = i;
  unsigned digest = isFirst ? key : digests[i];
  for (int round = 0; round < rounds; ++round) digest = (digest ^ digest >> 15) * 0x2c1b3c6du + key;
  digests[i] = digest;`;

export async function bulk(scope, place) {
  const digests = scope.data({ dtype: 'uint32', shape: [keys.grid * keys.block] });
  const gpu = scope.on(place, { name: 'stretch' });
  for (let step = 0; step < STEPS; step++) {
    const isFirst = step === 0;
    const args = {
      isFirst,
      rounds: Int32Array.of(rounds / STEPS),
      digests: isFirst ? digests.write() : digests.readWrite(),
    };
    gpu.parallelFor(digests.shape, args, STRETCH);
  }
  await checkDigests(digests);
}
