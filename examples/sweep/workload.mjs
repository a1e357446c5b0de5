// A vector search that must answer quickly, beside key stretching that fills the GPU. Both check their results.
//
//   node dist/src/tools/cli/main.js sweep examples/sweep/workload.mjs --p99 1.5ms
import { deepStrictEqual, strictEqual } from 'node:assert';
import { randomFillSync, randomInt } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Kernel } from 'execplace';

export const { queries, slices, sliceLength, keys, rounds } =
  process.env.EXECPLACE_DRIVER === 'simulator'
    ? { queries: 2, slices: 4, sliceLength: 8, keys: { grid: 2, block: 32 }, rounds: 500 }
    : { queries: 64, slices: 2048, sliceLength: 128, keys: { grid: 528, block: 1024 }, rounds: 25_000 };
const WORDS = 8;

// What is done here is done once for the whole sweep.
const source = await readFile(new URL('kernels.cu', import.meta.url), 'utf8');
const [binarize, search, pick, stretch] = await Promise.all([
  Kernel.compile({ source, name: 'binarize', params: ['const float32*', 'uint32*'] }),
  Kernel.compile({ source, name: 'search', params: ['const uint32*', 'const uint32*', 'int32', 'uint32*'] }),
  Kernel.compile({ source, name: 'pick', params: ['const uint32*', 'int32', 'uint32*'] }),
  Kernel.compile({ source, name: 'stretch', params: ['int32', 'uint32*'] }),
]);

const entries = randomFillSync(new Uint32Array(slices * sliceLength * WORDS));
const batches = Array.from({ length: 31 }, makeBatch);
const samples = Array.from({ length: 31 }, makeSample);

export function setup(scheduler) {
  return { catalogue: scheduler.data(entries) };
}

export async function urgent(scope, place, { catalogue }) {
  const { vectors, expected } = batches[randomInt(batches.length)];
  const input = scope.data(vectors);
  const codes = scope.data({ dtype: 'uint32', shape: [queries, WORDS] });
  const matches = scope.data({ dtype: 'uint32', shape: [queries, slices] });
  const nearest = scope.data({ dtype: 'uint32', shape: [queries] });

  const gpu = scope.on(place);
  const eachSlice = { grid: slices, block: queries };
  gpu.launch(binarize, { grid: WORDS, block: queries }, input.read(), codes.write());
  gpu.launch(search, eachSlice, codes.read(), catalogue.read(), sliceLength, matches.write());
  gpu.launch(pick, { grid: queries, block: 32 }, matches.read(), slices, nearest.write());
  deepStrictEqual(await nearest.get(), expected, 'The search found the wrong entries');
}

export async function bulk(scope, place) {
  const digests = scope.data({ dtype: 'uint32', shape: [keys.grid * keys.block] });
  scope.on(place).launch(stretch, keys, rounds, digests.write());
  await checkDigests(digests);
}

export async function checkDigests(digests) {
  const { key, expected } = samples[randomInt(samples.length)];
  const [digest] = await digests.get({ offset: key, length: 1 });
  strictEqual(digest, expected, `The digest of key ${key} is wrong`);
}

/** Each query is an entry with one sign in 16 flipped. Any other entry differs from it in about half. */
function makeBatch() {
  const expected = Uint32Array.from({ length: queries }, () => randomInt(slices * sliceLength));
  const vectors = Float32Array.from({ length: queries * WORDS * 32 }, (_, index) => {
    const word = index >> 5;
    const bits = entries[expected[Math.floor(word / WORDS)] * WORDS + (word % WORDS)];
    const sign = (bits >>> (index % 32)) & 1 ? 1 : -1;
    return index % 16 === 0 ? -sign : sign;
  });
  return { vectors, expected };
}

function makeSample() {
  const key = randomInt(keys.grid * keys.block);
  let digest = key;
  for (let round = 0; round < rounds; round++) {
    digest = (Math.imul(digest ^ (digest >>> 15), 0x2c1b3c6d) + key) >>> 0;
  }
  return { key, expected: digest };
}
