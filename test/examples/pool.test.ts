import { readdirSync } from 'node:fs';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { runNode } from '../support/program.js';
import { scratchFolder } from '../support/scratch.js';

test('the photo filter runs through a pool, and skips what is no image', async () => {
  const { at, write } = scratchFolder();
  const noise = { type: 'gaussian', mean: 128, sigma: 8 } as const;
  const picture = (width) => sharp({ create: { width, height: 9, channels: 3, noise } });
  write('in/b.png', 'no image');
  await picture(13).toFile(at('in/a.jpg'));
  await picture(21).toColourspace('rgb16').toFile(at('in/c.png'));

  const outcome = await runNode(['dist/examples/pool/main.js', at('in'), '--out', at('out')], {
    EXECPLACE_SIMULATOR_DEVICES: '1',
  });
  expect(outcome).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Filtered and checked 2 of 3 images'),
    stderr: expect.stringMatching(/Skipped .*b.png/),
  });
  expect(readdirSync(at('out'))).toEqual(['a.jpg', 'c.png']);
  expect(await sharp(at('out/c.png')).metadata()).toMatchObject({ width: 21, depth: 'ushort' });
});
