// The caches in memory and on disk.
import {
  chmodSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { Kernel } from 'execplace';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { addon } from '../../../native/binding.js';
import { compileForDevice, compileForHost } from '../../../src/work/kernels/compiler.js';
import { expectRejection } from '../../support/fixtures.js';
import { describeEachNvrtc } from '../../support/nvrtc.js';
import { scratchFolder } from '../../support/scratch.js';

const EMPTY = { text: '__global__ void k() {}', name: 'k', options: [], headers: [] };

afterEach(() => void vi.unstubAllEnvs());

function emptyCache() {
  const { at, write } = scratchFolder();
  vi.stubEnv('EXECPLACE_CACHE', at('cache'));
  const entries = () =>
    readdirSync(at(), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.kernel'))
      .map(at);
  /** Each store makes a new file, even of an entry that exists. */
  const stores = async (compile: () => Promise<unknown>): Promise<boolean> => {
    const before = entries().map((path) => statSync(path).ino);
    await compile();
    return entries().some((path) => !before.includes(statSync(path).ino));
  };
  return { at, write, entries, stores };
}

test.each([
  ['the host', compileForHost],
  ['a device', (source) => compileForDevice(source, addon.deviceLimits(0).capability)],
])('for %s, an edited header is compiled anew, and a mended one loses its error', async (_, compile) => {
  const { at, write } = scratchFolder();
  const source = { ...EMPTY, text: '#include <type.h>\n__global__ void k(Type) {}', options: [`-I${at()}`] };
  write('type.h', '#error unfinished');
  await expectRejection(compile(source), 'COMPILE_FAILED', /unfinished/);
  write('type.h', 'using Type = short;');
  const first = await compile(source);

  write('type.h', 'using Type = float;');
  const description = {
    source: source.text,
    name: 'k',
    options: source.options,
    params: ['float32'] as const,
  };
  await (await Kernel.compile(description)).close();
  // A kernel keeps the code that it was made with.
  expect(await compile(source)).toBe(first);
});

describe('a build for the CPU', () => {
  const build = () => addon.buildForHost(EMPTY);

  test('is stored once for each compiler, privately, and again if it is damaged', async () => {
    const { entries, stores } = emptyCache();
    await Promise.all([build(), build()]);
    expect(await stores(build)).toBe(false);
    const [entry, ...others] = entries();
    expect([others, readdirSync(dirname(entry)).length]).toEqual([[], 1]);
    expect([dirname(entry), entry].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);

    const bytes = readFileSync(entry);
    bytes[bytes.length - 100] ^= 1;
    for (const damage of [
      () => writeFileSync(entry, bytes),
      () => truncateSync(entry, 3),
      () => chmodSync(entry, 0o666),
    ]) {
      damage();
      expect(await stores(build)).toBe(true);
    }

    vi.stubEnv('CXX', `${process.env.CXX || 'c++'} -fwrapv`);
    await build();
    expect(entries()).toHaveLength(2);
  });

  test('makes room by removing the least recently used entries, and nothing else', async () => {
    const { entries } = emptyCache();
    await build();
    const [entry] = entries();
    const shard = dirname(entry);
    rmSync(entry);
    for (const [age, name] of ['recent.kernel', 'old.kernel', 'notes'].entries()) {
      writeFileSync(join(shard, name), '');
      truncateSync(join(shard, name), 20 * 2 ** 20);
      utimesSync(join(shard, name), 1000 - age, 1000 - age);
    }
    await build();
    expect(readdirSync(shard).sort()).toEqual([entry.slice(shard.length + 1), 'notes', 'recent.kernel']);
  });

  test("goes to the user's cache folder, unless the cache is off or cannot be written", async () => {
    const { at, write, entries } = emptyCache();
    vi.stubEnv('XDG_CACHE_HOME', at('caches'));
    write('file', '');
    for (const setting of ['off', at('file/cache')]) {
      vi.stubEnv('EXECPLACE_CACHE', setting);
      await build();
    }
    expect(entries()).toEqual([]);
    vi.stubEnv('EXECPLACE_CACHE', '');
    await build();
    expect(entries()).toEqual([expect.stringContaining(at('caches/execplace/'))]);
  });
});

describeEachNvrtc((compile) => {
  test('each input is part of the key, and a stored result is the same', async () => {
    const { stores } = emptyCache();
    const source = {
      text: '#include "h"\n__global__ void k() {} __global__ void j() {}',
      headers: [['h', '']],
    } as const;
    const first = await compile(source);
    expect(await stores(async () => expect(await compile(source)).toEqual(first))).toBe(false);
    expect(await stores(() => compile(source, 80))).toBe(true);
    for (const change of [{ name: 'j' }, { options: ['-DA'] }, { headers: [['h', ' ']] }, EMPTY] as const) {
      expect(await stores(() => compile({ ...source, ...change }))).toBe(true);
    }
  });

  test.each([
    ['through another', '#include <sub/outer.h>', []],
    ['by a macro', '#define NAME <value.h>\n#include NAME', []],
    ['on a continued line', '#  include \\\n <value.h>', []],
    ['by an option', '', ['--pre-include=value.h']],
  ])('a header that is included %s is seen to change', async (_, lead, options) => {
    const { at, write } = emptyCache();
    write('late/sub/outer.h', '#include "inner.h"');
    write('late/sub/inner.h', '#pragma once\n#include "../sub/inner.h"\n#include <value.h>');
    const source = {
      text: `${lead}\n__global__ void k(int* x) { *x = VALUE; }`,
      options: [`--include-path=${at('early')}`, `-I${at('late')}`, ...options],
    };
    // The last file hides the one before it.
    for (const [value, folder] of [
      [4041, 'late'],
      [4042, 'late'],
      [4043, 'early'],
    ]) {
      write(`${folder}/value.h`, `#define VALUE ${value}`);
      expect((await compile(source)).ptx).toContain(String(value));
    }
  });
});
