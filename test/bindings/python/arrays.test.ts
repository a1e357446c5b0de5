import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPlace, ExecPlace } from 'execplace';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isSimulated } from '../../support/driver.js';
import {
  counter,
  expectThrow,
  host,
  isPending,
  newLatch,
  newScheduler,
  one,
  read,
  stepped,
} from '../../support/fixtures.js';
import { foreignStream, foreignWords, hold, step } from '../../support/neighbour.js';
import { hasPackages, importFile } from '../../support/python.js';

describe.skipIf(!hasPackages('numpy'))('with Python', async () => {
  const arrays = hasPackages('numpy') && (await importFile(new URL('arrays.py', import.meta.url)));

  describe.skipIf(!arrays || !(await arrays.get('has_dlpack_1')))(
    'from_dlpack in NumPy 2.2.5 or later',
    () => {
      test('is read-only for a read()', async () => {
        const scheduler = newScheduler();
        const accesses = [counter(scheduler).read(), counter(scheduler).readWrite()];
        expect(await scheduler.on(host).run(accesses, await arrays.body('is_writable')).done).toEqual([
          false,
          true,
        ]);
      });

      test('gives a writable copy if asked, which outlives the task', async () => {
        const scheduler = newScheduler();
        const x = scheduler.data(Int32Array.of(1, 2, 3));
        const copy = await scheduler
          .on(host)
          .run([x.tiles([1, 2])[1].read()], await arrays.body('change_copy')).done;
        expect(await x.get()).toEqual(Int32Array.of(1, 2, 3));
        x.set(Int32Array.of(0, 0, 0));
        await scheduler.wait();
        expect(await copy.call('tolist')).toEqual([3, 4]);
      });
    },
  );

  test('a read-only mapping of a file is adopted for reading, and every write is refused', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'execplace-mapped-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [path, words] = [join(folder, 'words'), Int32Array.of(5, 6)];
    writeFileSync(path, words);
    const scheduler = newScheduler();
    const mapped = await arrays.call('map_file', path);
    const x = await mapped.toData(scheduler);
    mapped.close();

    const [first] = x.tiles(2);
    const writes = [
      () => x.write(),
      () => x.readWrite(DataPlace.host()),
      () => x.set(words),
      () => first.write(),
      () => first.reduce('sum'),
      () => first.set(Int32Array.of(1)),
    ];
    for (const write of writes) expectThrow(write, 'INVALID_ARGUMENT', /Cannot write .* is read-only/);

    const y = counter(scheduler);
    const launch = () =>
      scheduler.on(ExecPlace.device(0)).launch(step, one, y.readWrite(), true, first.read(), 2);
    launch();
    (await scheduler.record(launch)).launch();
    expect([await read(y), await x.get()]).toEqual([stepped(stepped(0, 5, 2), 5, 2), words]);
    x.close();
    await scheduler.wait();
    expect(readFileSync(path)).toEqual(Buffer.from(words.buffer));
  });

  test.skipIf(!isSimulated).each([
    ['torch', 'device', 2],
    ['cupy', 'device', 2],
    ['cupy', 'managed', 13],
  ])(
    'an array of %s in %s memory is adopted after its stream, though another device is current',
    async (framework, type, code) => {
      await arrays.call('install_frameworks');
      onTestFinished(() => arrays.call('remove_frameworks'));
      const second = ExecPlace.device(1);
      const [{ array }, stream] = [foreignWords([7], type, second), foreignStream(second)];
      const [producer, scheduler, latch] = [newScheduler(), newScheduler(), newLatch()];
      producer.on(second).launch(hold, one, latch.address, counter(producer).readWrite());
      await producer.finishInto(stream);

      const x = await (await arrays.call(framework, array.pointer, code, 1, stream)).toData(scheduler);
      const result = read(x);
      expect(await isPending(result)).toBe(true);
      latch.open();
      expect([await result, await arrays.get('current_device')]).toEqual([7, 0]);
      await scheduler.close();
    },
  );
});
