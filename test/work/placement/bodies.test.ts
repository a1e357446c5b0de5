import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CBody, cApi } from 'execplace/c';
import koffi from 'koffi';
import { expect, onTestFinished, test } from 'vitest';
import { driverPath, isSimulated } from '../../support/driver.js';
import { counter, expectThrow, newScheduler, read, split } from '../../support/fixtures.js';
import { range } from '../../support/pipelines.js';
import { hasPackages, importFile } from '../../support/python.js';

// With nothing measured, the choice is the larger place, which is not the first of the list.

test('a C body runs at the place that is chosen', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'execplace-choice-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [source, output] = [
    join(import.meta.dirname, '../../bindings/c/bodies.c'),
    join(folder, 'bodies.so'),
  ];
  execFileSync('cc', [`-I${cApi.include}`, source, '-shared', '-fPIC', '-ldl', '-pthread', '-o', output]);
  const library = koffi.load(output);
  library.func('void open_driver(const char*)')(driverPath);
  const bodyOf = (name, userData?) =>
    CBody.from(koffi.address(library.symbol(name, 'void*')), { userData, owner: library });

  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const either = scheduler.on(places);
  const text = Buffer.alloc(4096);
  await either.run([], bodyOf('describe', koffi.address(text))).done;
  const [, contexts] = JSON.parse(text.toString('utf8', 0, text.indexOf(0)));
  expect(contexts.split(' ').map(BigInt)).toEqual(Array(3).fill(places[1].context));

  const counters = range(60).map(() => counter(scheduler));
  for (const [index, x] of counters.entries())
    either.run([x.write()], bodyOf('fill').with(Int32Array.of(index)));
  expect(await Promise.all(counters.map(read))).toEqual(range(60));
});

test.skipIf(!hasPackages('numpy'))('a Python body runs at the place that is chosen', async () => {
  const plain = await importFile(new URL('../../bindings/python/plain.py', import.meta.url));
  await plain.call('open_driver', driverPath);
  const places = await split([16, 'rest']);
  const scheduler = newScheduler();
  const either = scheduler.on(places);
  const x = counter(scheduler);
  const { contexts } = await either.run([x.write()], await plain.body('whereabouts')).done;
  expect(contexts).toEqual(Array(3).fill(Number(places[1].context)));

  // NumPy reaches a simulated GPU's memory.
  if (isSimulated) return;
  const onHostOnly = await plain.body('axpy', { tensors: 'numpy' });
  expectThrow(() => either.run([], onHostOnly), 'INVALID_ARGUMENT', /numpy has no arrays there/);
});
