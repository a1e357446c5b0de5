// What must work however the package was installed: the README's first example, and the command.
import { delimiter } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Folder } from './folder.js';
import { checkout } from './sources.js';

function part(text: string, pattern: RegExp): string {
  const found = pattern.exec(text)?.[1];
  if (found === undefined) throw new Error(`The README's first example must match ${pattern}`);
  return found;
}

export const example = part(checkout.read('README.md').toString(), /^```js\n(.*?)^```$/ms);
/** The example says what it prints. */
export const printed = `${part(example, /^console\.log\(.*\/\/ (.+)$/m)}\n`;

const IMPORT = /^import (\{.*\}) from 'execplace';$/m;
const names = part(example, IMPORT);
const inFunction = (head: string) => `(async () => {${head}${example.replace(IMPORT, '')}})();`;

/** EXECPLACE_TEST_NODES lists more Node.js executables to try, as PATH lists folders. */
const nodes = [process.execPath, ...(process.env.EXECPLACE_TEST_NODES?.split(delimiter) ?? [])];

const COMMONJS_TYPESCRIPT = `import ${names} from 'execplace';\n${inFunction('')}`;

/** The declarations of every entry point, and proof that they have not decayed to `any`. */
const ENTRY_POINTS = `
  import { cApi } from 'execplace/c';
  import { info } from 'execplace/lab';
  import { ExecPlace } from 'execplace/places';
  import { ProcessPool } from 'execplace/pool';
  import { Python } from 'execplace/python';
  import type { RecordedGraph } from 'execplace';

  export type Used = [typeof cApi, typeof info, typeof ProcessPool, typeof Python];
  // @ts-expect-error
  export const device = () => ExecPlace.device('0');
  // @ts-expect-error
  export const graph: ReturnType<RecordedGraph['toGraphology']>['order'] = '0';`;

export function testFirstSteps(project: () => Folder): void {
  describe.each(nodes)('with %s', (node) => {
    async function run(name: string, source: string): Promise<string> {
      project().write(name, source);
      return project().run(node, [name]);
    }

    test('the example runs as an ES module', async () => {
      expect(await run('example.mjs', example)).toBe(printed);
    });

    test('the example runs from CommonJS, by import()', async () => {
      expect(await run('imports.cjs', inFunction(`const ${names} = await import('execplace');`))).toBe(
        printed,
      );
    });

    test('require() runs it too, and gives the very objects that import gives', async ({ skip }) => {
      const version = await project().run(node, ['-p', 'process.versions.node']);
      skip(/^20\.1[78]\./.test(version), 'this Node.js cannot require ES modules');

      expect(await run('requires.cjs', inFunction(`const ${names} = require('execplace');`))).toBe(printed);
      const compare = `(async () => {
        for (const path of ['', '/places', '/python', '/c', '/lab']) {
          const required = Object.entries(require('execplace' + path));
          const imported = await import('execplace' + path);
          console.log(required.length > 0 && required.every(([name, value]) => imported[name] === value));
        }
      })();`;
      expect(await run('mixes.cjs', compare)).toBe('true\n'.repeat(5));
    });
  });

  test.each([
    ['the default lib', []],
    ['an older lib without the DOM', ['--lib', 'es2020']],
  ])('the example is strict TypeScript in both module kinds, with %s', async (_, options) => {
    const sources = { 'esm.mts': example, 'cjs.cts': COMMONJS_TYPESCRIPT };
    const checked = { ...sources, 'entries.mts': ENTRY_POINTS, 'entries.cts': ENTRY_POINTS };
    for (const [name, source] of Object.entries(checked)) project().write(name, source);

    const tsc = checkout.at('node_modules/typescript/bin/tsc');
    const strict = ['--strict', '--noUncheckedIndexedAccess', '--exactOptionalPropertyTypes'];
    const output = ['--module', 'nodenext', '--target', 'es2022', '--outDir', 'compiled'];
    await project().run(process.execPath, [tsc, ...strict, ...output, ...options, ...Object.keys(checked)]);

    for (const name of ['esm.mjs', 'cjs.cjs']) {
      expect(await project().run(process.execPath, [`compiled/${name}`])).toBe(printed);
    }
  });

  test('npx execplace info describes the device', async () => {
    expect(await project().run('npx', ['--no', 'execplace', 'info'])).toMatch(/^Device 0 .*132 SMs/m);
  });
}
