// Filters photos in a process for each GPU. This process only decodes, checks and encodes them.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ProcessPool } from 'execplace/pool';
import { isSimulated, runExample } from '../gpu-example.js';
import { checkImage, expectationOf } from '../two-tenants/check/expectation.js';
import { decode, encode, type Image, inspect, type Samples } from '../two-tenants/files/codec.js';
import { makeFrames } from '../two-tenants/files/frames.js';
import { findInputs, makeOutputFolder } from '../two-tenants/files/inputs.js';
import { OutputNames } from '../two-tenants/files/output-names.js';
import { GPU, SIMULATOR } from '../two-tenants/settings.js';
import { say, warn } from '../two-tenants/terminal.js';

const USAGE = `Usage: node dist/examples/pool/main.js [images or folders] [--out folder] [--queue name]

With no images it makes its own. With --queue, they go through the Redis in EXECPLACE_REDIS_URL, and any machine can help:
  execplace worker dist/examples/pool/job.js --queue name`;

/** A file that cannot be read is skipped. Each image that is given is noted in `drawn`, until its result comes. */
async function* decodeAll(paths: readonly string[], drawn: { path: string; image: Image }[]) {
  for (const path of paths) {
    try {
      const layout = await inspect(path);
      const image = { layout, samples: await decode(path, layout) };
      drawn.push({ path, image });
      yield image;
    } catch (error) {
      warn(`Skipped ${path}: ${(error as Error).message}`);
    }
  }
}

await runExample(async () => {
  const { values, positionals } = parseArgs({
    options: {
      out: { type: 'string', default: 'out' },
      queue: { type: 'string' },
      help: { type: 'boolean' },
    },
    allowPositionals: true,
  });
  if (values.help) return console.log(USAGE);
  const { out, queue } = values;
  const settings = isSimulated ? SIMULATOR : GPU;
  const inputs = await findInputs(positionals, out);
  await makeOutputFolder(out);
  const paths = inputs ?? (await makeFrames(join(out, 'originals'), settings.frameWidth));

  await using pool = await ProcessPool.open<Image, Samples>(new URL('job.js', import.meta.url), {
    timeoutMs: 60_000,
    ...(queue !== undefined && { queue, redis: process.env.EXECPLACE_REDIS_URL }),
  });
  const drawn: { path: string; image: Image }[] = [];
  const names = new OutputNames();
  let count = 0;
  for await (const samples of pool.map(decodeAll(paths, drawn), { depth: 16 })) {
    const { path, image } = drawn.shift() as (typeof drawn)[number];
    const result = { layout: image.layout, samples };
    checkImage(result, expectationOf(image, settings));
    await encode(result, join(out, names.take(path, image.layout.format)));
    count++;
  }
  if (count === 0) throw new Error('None of the files is an image');
  say(`Filtered and checked ${count} of ${paths.length} images, into ${out}`);
});
