// The package cannot be bundled, and says so.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { afterAll, describe, expect, test } from 'vitest';
import { root, runNode } from '../support/program.js';

const { bin } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const REMEDY = /has been bundled.*--external:execplace/;

const project = mkdtempSync(join(tmpdir(), 'execplace-bundling-'));
mkdirSync(join(project, 'node_modules'));
symlinkSync(root, join(project, 'node_modules/execplace'));
// A project's own folders must not be taken for the package's.
mkdirSync(join(project, 'native/addon'), { recursive: true });
writeFileSync(join(project, 'workload.mjs'), 'export function urgent() {} export function bulk() {}');
afterAll(() => rmSync(project, { recursive: true }));

describe.each([
  ['esm', 'mjs'],
  ['cjs', 'cjs'],
] as const)('as %s', (format, extension) => {
  const outfile = join(project, `out/bundle.${extension}`);
  const bundle = (contents: string, external: string[] = []) =>
    build({
      stdin: { contents, resolveDir: project },
      bundle: true,
      platform: 'node',
      logLevel: 'silent',
      format,
      outfile,
      external,
    });

  test.each(['', '/places', '/python', '/c', '/lab', '/pool', '/metrics'])(
    'execplace%s asks to be external',
    async (subpath) => {
      await bundle(`import * as all from 'execplace${subpath}'; console.log(all);`);
      expect(await runNode([outfile])).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(`ExecPlaceError: execplace ${REMEDY.source}`),
      });
    },
  );

  test('so does the command', async () => {
    await bundle(`import ${JSON.stringify(join(root, bin.execplace))};`);
    for (const args of [
      ['info'],
      ['sweep', join(project, 'workload.mjs'), '--out', join(project, 'sweep')],
    ]) {
      const { status, stdout } = await runNode([outfile, ...args, '--json']);
      expect([status, JSON.parse(stdout)]).toEqual([
        1,
        { error: { code: 'UNSUPPORTED', message: expect.stringMatching(REMEDY) } },
      ]);
    }
  });

  test('the remedy works', async () => {
    const program =
      "import('execplace/places').then(({ ExecPlace }) => console.log(String(ExecPlace.host())));";
    await bundle(program, ['execplace']);
    expect(await runNode([outfile])).toMatchObject({ status: 0, stdout: 'the host place\n' });
  });
});
