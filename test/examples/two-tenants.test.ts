// The main job, run as a user runs it.
import { mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import sharp from 'sharp';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { isSimulated } from '../support/driver.js';
import { root, runNode } from '../support/program.js';

const MAIN = 'dist/examples/two-tenants/main.js';
const [WIDTH, HEIGHT] = [37, 23];
const TIMINGS = /images\/s|megapixels\/s|p50|p99|\d ?(ms|µs|s)\b/;
const HOSTILE = 'bad\x1b[2J\nname.png';

let folder: string;
const at = (...names: string[]) => join(folder, ...names);

/** Relative paths are the temporary folder's, as if npm had been called there. */
function start(args: string[], env = {}, nodeArgs: string[] = []) {
  return runNode([...nodeArgs, MAIN, ...args], { INIT_CWD: folder, ...env });
}

/** Grainy, and dark but for its top left corner. Alpha, if any, differs from pixel to pixel. */
function picture(channels: 1 | 2 | 3 | 4, bits: 8 | 16 = 8) {
  const white = 2 ** bits - 1;
  const samples = new (bits === 16 ? Uint16Array : Uint8Array)(WIDTH * HEIGHT * channels).map((_, index) => {
    const pixel = Math.floor(index / channels);
    if (channels % 2 === 0 && index % channels === channels - 1) return (pixel * 7919) % white;
    const isBright = pixel % WIDTH < 10 && pixel < 10 * WIDTH;
    return white * ((isBright ? 0.85 : 0.2) + 0.02 * Math.sin(index * index));
  });
  const spaces = bits === 16 ? ['grey16', 'rgb16'] : ['b-w', 'srgb'];
  const raw = { width: WIDTH, height: HEIGHT, channels };
  return sharp(samples, { raw }).toColourspace(spaces[channels < 3 ? 0 : 1] as string);
}

function flat() {
  return sharp({ create: { width: 4, height: 4, channels: 3, background: '#c83c28' } });
}

function alphaOf(path: string) {
  return sharp(path).toColourspace('rgb16').extractChannel(3).raw({ depth: 'ushort' }).toBuffer();
}

async function contentsOf(path: string) {
  const files = (await readdir(path, { withFileTypes: true })).filter((entry) => entry.isFile());
  return Promise.all(files.map(async ({ name }) => [name, await readFile(join(path, name), 'base64')]));
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'execplace-example-'));
  for (const name of ['photos/more', 'photos/out', 'empty', 'junk'])
    await mkdir(at(name), { recursive: true });
  const inputs = {
    'a.jpg': picture(3),
    'a.png': picture(3),
    'more/a.png': picture(3).resize(5, 3),
    'grey.jpg': picture(1),
    'grey-alpha.png': picture(2),
    'alpha.png': picture(4),
    'deep.png': picture(3, 16),
    'deep-profile.png': flat().toColourspace('rgb16').withIccProfile('p3'),
    'profile.png': flat().withIccProfile('p3'),
    'deep-grey.png': picture(1, 16),
    'deep-grey-alpha.png': picture(2, 16),
    'deep-alpha.png': picture(4, 16),
    'rotated.jpg': picture(3).withMetadata({ orientation: 6 }),
    'cmyk.jpg': picture(3).toColourspace('cmyk'),
    'palette.png': picture(3).png({ palette: true }),
    'dot.png': picture(3).resize(1, 1),
    'out/earlier.png': picture(3),
  };
  for (const [name, image] of Object.entries(inputs)) await image.toFile(at('photos', name));
  const whole = await picture(3).resize(400).jpeg().toBuffer();
  await writeFile(at('photos/truncated.jpg'), whole.subarray(0, whole.length / 2));
  for (const name of ['photos/notes.txt', `photos/${HOSTILE}`, 'junk/notes.txt'])
    await writeFile(at(name), 'text');
  await symlink(at('photos'), at('photos/more/loop'));
});

afterAll(() => rm(folder, { recursive: true }));

describe('on a folder of every kind of image', () => {
  const output = (name: string) => at('photos/out', name);
  let before: string[][];
  let run: Awaited<ReturnType<typeof start>>;

  beforeAll(async () => {
    before = await contentsOf(at('photos'));
    run = await start(['photos', '--out', 'photos/out']);
  });

  test('runs with a priority, a split and preemption, and matches the reference', () => {
    expect(run.status, run.stderr).toBe(0);
    expect(run.stdout).toMatch(/^Priority.*^Split \(16 \+ \d+ SMs\).*^Preemption/ms);
    expect(run.stdout).toContain('Wrote 16 images');
    expect(run.stdout).toContain('All results match');
  });

  test('keeps only so many images for the trials', () => {
    expect(run.stdout).toContain(`${isSimulated ? 8 : 16} images again after each trial`);
  });

  test('prints timings on a GPU only', () => {
    if (isSimulated) expect(run.stdout).not.toMatch(TIMINGS);
    else
      expect(run.stdout.match(/^(Priority|Split|Preemption).* \d{3,} +[\d.]+ ms +[\d.]+ ms$/gm)).toHaveLength(
        3,
      );
  });

  test.each([
    ['a.jpg', WIDTH, HEIGHT, 3, 'uchar'],
    ['a.png', WIDTH, HEIGHT, 3, 'uchar'],
    ['a-2.png', 5, 3, 3, 'uchar'],
    ['grey.jpg', WIDTH, HEIGHT, 1, 'uchar'],
    ['grey-alpha.png', WIDTH, HEIGHT, 2, 'uchar'],
    ['alpha.png', WIDTH, HEIGHT, 4, 'uchar'],
    ['deep.png', WIDTH, HEIGHT, 3, 'ushort'],
    ['deep-grey.png', WIDTH, HEIGHT, 1, 'ushort'],
    ['deep-grey-alpha.png', WIDTH, HEIGHT, 2, 'ushort'],
    ['deep-alpha.png', WIDTH, HEIGHT, 4, 'ushort'],
    ['rotated.jpg', HEIGHT, WIDTH, 3, 'uchar'],
    ['cmyk.jpg', WIDTH, HEIGHT, 3, 'uchar'],
    ['palette.png', WIDTH, HEIGHT, 3, 'uchar'],
    ['dot.png', 1, 1, 3, 'uchar'],
  ])('writes %s as %i x %i, with %i channels of %s', async (name, width, height, channels, depth) => {
    const metadata = await sharp(output(name)).metadata();
    expect(metadata).toMatchObject({ width, height, channels, depth });
    expect(metadata.orientation).toBeUndefined();
  });

  test.each([
    ...['a.png', 'grey.jpg', 'grey-alpha.png', 'cmyk.jpg', 'palette.png'].map((name) => [name, 3] as const),
    ...['deep.png', 'deep-grey.png', 'deep-grey-alpha.png', 'deep-alpha.png'].map(
      (name) => [name, 3] as const,
    ),
    ['rotated.jpg', HEIGHT - 4],
  ])('%s is bright at column %i of its top, and dark below', async (name, left) => {
    const levelAt = async (top: number) =>
      (await sharp(output(name)).extract({ left, top, width: 1, height: 1 }).raw().toBuffer())[0];
    expect(await levelAt(3)).toBeGreaterThan(200);
    expect(await levelAt(18)).toSatisfy((level: number) => level > 20 && level < 80);
  });

  test.each(['alpha.png', 'grey-alpha.png', 'deep-alpha.png', 'deep-grey-alpha.png'])(
    'keeps the alpha of %s',
    async (name) => {
      expect(await alphaOf(output(name))).toEqual(await alphaOf(at('photos', name)));
    },
  );

  test.each(['deep.png', 'deep-grey.png', 'deep-grey-alpha.png'])(
    '%s has finer levels than 8 bits',
    async (name) => {
      const bytes = await sharp(output(name)).toColourspace('grey16').raw({ depth: 'ushort' }).toBuffer();
      expect(new Set(new Uint16Array(Uint8Array.from(bytes).buffer)).size).toBeGreaterThan(100);
    },
  );

  test('reads a colour profile alike at both depths', async () => {
    const reds = ['profile.png', 'deep-profile.png'].map(
      async (name) => (await sharp(output(name)).raw().toBuffer())[0],
    );
    const [shallow = 0, deep = 0] = await Promise.all(reds);
    expect(Math.abs(shallow - deep)).toBeLessThan(4);
  });

  test('names what it skips, as harmless text', () => {
    const skipped = [...run.stderr.matchAll(/^Skipped .*\/photos\/(.*?): /gm)].map((match) => match[1]);
    expect(skipped.sort()).toEqual(['bad\\u001b[2J\\u000aname.png', 'notes.txt', 'truncated.jpg']);
    expect(run.stdout + run.stderr).not.toContain('\x1b');
  });

  test('leaves its inputs alone, and writes nothing but the results', async () => {
    expect(await contentsOf(at('photos'))).toEqual(before);
    expect(await readdir(at('photos/out'))).toHaveLength(16 + ['earlier.png'].length);
  });
});

test('with no arguments and no GPU, it filters its own frames on the simulator', async () => {
  const { status, stdout, stderr } = await start([], { EXECPLACE_DRIVER: 'cuda', CUDA_VISIBLE_DEVICES: '' });
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/No GPU was found.*simulator.*All results match/s);
  expect(stdout).not.toMatch(TIMINGS);
  // Two of the large frames would pass the limit on megapixels.
  expect(stdout).toContain('1 image again after each trial');
  expect(await readdir(at('out'))).toEqual(expect.arrayContaining(await readdir(at('out/frames'))));
});

test('with a driver that cannot split, it says so and does the job', async () => {
  const env = { EXECPLACE_DRIVER: 'simulator', EXECPLACE_SIMULATOR_WITHOUT: 'cuGreenCtxCreate' };
  const { status, stdout, stderr } = await start(['photos/dot.png', '--out', 'unsplit'], env);
  expect(status, stderr).toBe(0);
  expect(stderr).toContain('cannot set 16 SMs aside');
  expect(stdout).toMatch(/^Priority.*^Preemption/ms);
  expect(stdout).not.toContain('Split');
});

test.each([
  ['filter', 'kSharpening = 0.8f', 'kSharpening = 0.7f', /a\.png.*differs from the reference/],
  ['thumbnail', 'sum + area / 2', 'sum', /thumbnail differs from the reference/],
])('a slip in the %s kernel fails the check', async (_kernel, right, wrong, message) => {
  const sabotage = `
    import { Kernel } from '${pathToFileURL(join(root, 'dist/src/index.js'))}';
    const compile = Kernel.compile;
    Kernel.compile = (code) => compile({ ...code, source: code.source.replace('${right}', '${wrong}') });`;
  const preload = ['--import', `data:text/javascript,${encodeURIComponent(sabotage)}`];
  const { status, stdout, stderr } = await start(['photos/a.png', '--out', 'wrong'], {}, preload);
  expect(status).toBe(1);
  expect(stderr).toMatch(message);
  expect(stdout).not.toContain('All results match');
});

test("the last trial's bulk work is preemptible, and its results are checked too", async () => {
  const sabotage = `
    import { Scope } from '${pathToFileURL(join(root, 'dist/src/api/scope.js'))}';
    const { on } = Scope.prototype;
    Scope.prototype.on = function (place, options) {
      const gpu = on.call(this, place, options);
      const launch = (kernel, ...args) => String(kernel).includes('denoise') || gpu.launch(kernel, ...args);
      return options.preemptible ? { launch } : gpu;
    };`;
  const preload = ['--import', `data:text/javascript,${encodeURIComponent(sabotage)}`];
  const env = { EXECPLACE_DRIVER: 'simulator' };
  const { status, stderr } = await start(['photos/dot.png', '--out', 'wrong'], env, preload);
  expect(status).toBe(1);
  expect(stderr).toMatch(/Preemption, .*dot\.png: .*differs from the reference/);
});

test.each([
  [['missing'], /Cannot read .*missing: no such file/],
  [['empty'], /no files in .*empty/],
  [['junk'], /None of the files is a readable image/],
  [['photos', '--out', 'photos'], /is the output folder/],
  [['photos/a.png', '--out', 'photos/more/loop'], /is in the output folder/],
  [['photos/a.png', '--out', 'junk/notes.txt'], /Cannot use .* as the output folder/],
  [['--fast'], /Unknown option '--fast'/],
])('refuses %j', async (args, message) => {
  const { status, stderr } = await start(args);
  expect(status).toBe(1);
  expect(stderr).toMatch(message);
});

test('--help shows the usage', async () => {
  expect(await start(['--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('--out folder'),
  });
});
