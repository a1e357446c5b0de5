import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectRejection } from '../../support/fixtures.js';
import { runProgram } from '../../support/program.js';
import { hasPackages, importFile, pythonPath } from '../../support/python.js';

// For .ci/sanitize. Python keeps our pointers as numbers, so a leak check would take what it holds for lost.
process.env.LSAN_OPTIONS = 'detect_leaks=0';

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'execplace é '));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const MODEL = `
import config, pickle
import parts.head
from loose.tail import owner as tail

class Net: pass

def owners():
    import late
    return [config.owner, parts.head.owner, tail, late.owner]

def survives_pickling():
    return [type(pickle.loads(pickle.dumps(kind()))) is kind for kind in (Net, config.Settings)]
`;

const project = (name) => ({
  [`${name}/model.py`]: MODEL,
  [`${name}/config.py`]: `owner = "${name}"\nclass Settings: pass`,
  [`${name}/late.py`]: `owner = "${name}"`,
  [`${name}/parts/__init__.py`]: '',
  [`${name}/parts/config.py`]: 'layers = 2',
  [`${name}/parts/head.py`]: 'from config import owner\nfrom .config import layers',
  [`${name}/loose/tail.py`]: 'from parts.head import owner',
});

describe.skipIf(!hasPackages())('with Python', () => {
  test('folders with modules of the same names each get their own, once, with classes that can be pickled', async () => {
    const folder = folderWith({ ...project('a'), ...project('b'), ...project('c.d') });
    const load = (path) => importFile(join(folder, path));
    const models = {
      a: await load('a/model.py'),
      b: await load('b/model.py'),
      'c.d': await load('c.d/model.py'),
    };
    for (const [name, model] of Object.entries(models).reverse()) {
      expect(await model.call('owners')).toEqual(Array(4).fill(name));
      expect(await model.call('survives_pickling')).toEqual([true, true]);
      const both = [await model.get('config'), await load(`${name}/config.py`)];
      expect(await (await importFile('operator')).call('is_', ...both)).toBe(true);
    }
    expect(await models.a.get('__name__')).toBe('model');
  });

  test("a file's neighbours come before the working directory's modules, but not before its own package or installed ones", async () => {
    const FOLDER = folderWith({
      'config.py': 'owner = "outer"',
      'net/layers.py': 'count = 3',
      'net/__init__.py': '',
      'net/config.py': 'owner = "inner"',
      'net/colorsys.py': 'raise SystemExit',
      'net/net.py': 'import colorsys, config, net.layers\nfound = [config.owner, net.layers.count]',
    });
    const printed = await runProgram(
      `const { Python } = await import('execplace/python');
      process.chdir(process.env.FOLDER);
      const python = await Python.open({ path: process.env.PYTHON });
      print(await (await python.import('net/net.py')).get('found'));
      print(await (await python.import('config')).get('owner'));`,
      { PYTHON: pythonPath, FOLDER },
    );
    expect(printed).toEqual([['inner', 3], 'outer']);
  });

  test('a file: URL may be a string', async () => {
    const url = pathToFileURL(join(folderWith({ 'by_url.py': 'answer = 42' }), 'by_url.py'));
    expect(await (await importFile(url.href)).get('answer')).toBe(42);
    for (const other of ['file://elsewhere/a.py', 'data:/a.py', null])
      await expectRejection(importFile(other), 'INVALID_ARGUMENT', /a local file: URL/);
  });
});
