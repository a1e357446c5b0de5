// The example server, run as a user runs it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { buffer, text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { root, runNode } from '../support/program.js';

const MAIN = 'dist/examples/server/main.js';

/** Node's arguments for a run that has done this to the package first. */
function after(change: string): string[] {
  const entry = new URL('../../dist/src/index.js', import.meta.url);
  const preload = `import { Kernel } from '${entry}'; ${change}`;
  return ['--import', `data:text/javascript,${encodeURIComponent(preload)}`];
}

test('with no arguments, it tries its own routes and exits', async () => {
  const { status, stdout, stderr } = await runNode([MAIN]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout.match(/^\d{3}/gm)).toEqual(['200', '200', '400', '413', '503', '200']);
  expect(stdout).toMatch(/stopped after \d+ of 512 slices/);
  expect(stdout).toContain('/metrics shows 4 urgent rows in 2 batches');
});

test('it fails its check after a slip in the kernel', async () => {
  const slip = after(`
    const { compile } = Kernel;
    Kernel.compile = (kernel) => compile({ ...kernel, source: kernel.source.replace('divisor = 2', 'divisor = 3') });`);
  const { status, stderr } = await runNode([...slip, MAIN]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/factors from \/\w+ are wrong/);
});

test('with --port, it serves until Ctrl-C, and then answers the request that is under way', async () => {
  const child = spawn(process.execPath, [MAIN, '--port', '0'], { cwd: root });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [exit, stderr] = [once(child, 'exit'), text(child.stderr)];
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec((await lines.next()).value) ?? [];

  expect((await fetch(`${url}/other`)).status).toBe(404);
  expect((await fetch(`${url}/batch`)).headers.get('allow')).toBe('POST');
  const health = await (await fetch(`${url}/health`)).json();
  expect(health).toEqual({ ok: true, underWay: { urgent: 0, batch: 0 }, tasks: 0 });

  const headers = { 'content-length': 16, expect: '100-continue' };
  const upload = request(`${url}/urgent`, { method: 'POST', headers });
  await once(upload, 'continue');
  child.kill('SIGINT');
  expect((await lines.next()).value).toBe('Stopping');
  upload.end(Buffer.from(Uint32Array.of(0, 91, 65_521 ** 2, 4_294_967_291).buffer));
  const [response] = await once(upload, 'response');
  expect(await buffer(response)).toEqual(Buffer.from(Uint32Array.of(0, 7, 65_521, 4_294_967_291).buffer));
  expect({ exit: await exit, stderr: await stderr }).toEqual({ exit: [0, null], stderr: '' });
});

test('it refuses a port that there cannot be', async () => {
  const { status, stderr } = await runNode([MAIN, '--port', '65536']);
  expect(status).toBe(1);
  expect(stderr).toContain('--port must be a whole number from 0 to 65535');
});
