import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runProgram } from '../support/program.js';

test('where external buffers are refused, a host body with data is UNSUPPORTED, and the rest works', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'execplace-audit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const mock = join(folder, 'mock.so');
  execFileSync('cc', ['-shared', '-fPIC', join(import.meta.dirname, 'no-external-buffers.c'), '-o', mock]);

  const printed = await runProgram(
    `const [add, scheduler, host] = [await compileAdd(), new Scheduler(), ExecPlace.host()];
    const [x, large] = [scheduler.data(Int32Array.of(1)), scheduler.data(new Uint8Array(2 ** 25).fill(7))];
    for (const access of [x.read(), x.read(DataPlace.managed()), large.tiles(2)[1].read()])
      print(await failureOf(() => scheduler.on(host).run([access], () => {}).done));

    print(await scheduler.on(host).run([scheduler.token().write()], () => 'ran').done);
    x.set(Int32Array.of(5));
    for (const place of [host, ExecPlace.device(0)]) scheduler.on(place).launch(add, one, x.readWrite(), 1);
    print([(await x.get())[0], (await large.get()).at(-1)]);
    await scheduler.close();`,
    { LD_AUDIT: mock },
  );
  const refusal = expect.stringMatching(/^UNSUPPORTED .*external buffers.*get\(\) and set\(\)/);
  expect(printed).toEqual([refusal, refusal, refusal, 'ran', [7, 7]]);
});
