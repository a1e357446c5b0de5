import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import koffi from 'koffi';
import { afterAll, describe, expect, test } from 'vitest';
import { expectRejection } from '../../support/fixtures.js';
import { hasPackages, importFile, pythonPath } from '../../support/python.js';

const folder = mkdtempSync(join(tmpdir(), 'execplace-libraries-'));
afterAll(() => rmSync(folder, { recursive: true }));

function compile(name, source, ...options) {
  const path = join(folder, name);
  const command = ['-shared', '-fPIC', '-o', path, '-xc', '-', '-xnone', ...options];
  execFileSync('cc', command, { input: source, env: { ...process.env, LD_PRELOAD: '' } });
  return path;
}

/** A library whose dependency has its own version of functions that Node.js exports, and of one of libc's. */
function compileClient(name) {
  const dependency = compile(
    `lib${name}-dependency.so`,
    `const char* zlibVersion(void) { return "own"; }
    const char* uv_version_string(void) { return "own"; }
    const char* OpenSSL_version(int kind) { return "own"; }
    const char* within(void) { return zlibVersion(); }
    int getpid(void) { return -1; }`,
  );
  return compile(
    `lib${name}.so`,
    `#include <stdio.h>
    #include <unistd.h>
    extern char** environ;
    const char *zlibVersion(void), *uv_version_string(void), *OpenSSL_version(int), *within(void);
    const char* (*const table[])(int) = {OpenSSL_version};
    static volatile int first;
    static const char* early;
    __attribute__((constructor)) static void construct(void) { early = uv_version_string(); }
    const char* report(void) {
      static char text[256];
      sprintf(text, "%s,%s,%s,%s,%d,%d", zlibVersion(), table[first](0), early, within(), getpid(), environ != 0);
      return text;
    }`,
    dependency,
  );
}

describe.skipIf(!hasPackages('numpy'))('with Python', async () => {
  const plain = hasPackages('numpy') && (await importFile(new URL('plain.py', import.meta.url)));
  const evaluate = (source) => plain.call('evaluate', source);
  const reportOf = (library) =>
    evaluate(`ctypes.CFUNCTYPE(ctypes.c_char_p)(("report", ${library}))().decode()`);
  const OWN = `own,own,own,own,${process.pid},1`;

  test('hashlib, ssl, zlib and sqlite3 give what they give outside Node.js', async () => {
    const imports = 'import hashlib, sqlite3, ssl, zlib';
    const source = `repr([
      hashlib.sha256(b"a").hexdigest(),
      hashlib.pbkdf2_hmac("sha512", b"a", b"b", 2),
      ssl.create_default_context().protocol,
      zlib.decompress(zlib.compress(b"ab" * 99)),
      sqlite3.connect(":memory:").execute("select 6 * 7").fetchall(),
    ])`;
    await plain.call('execute', `global hashlib, sqlite3, ssl, zlib; ${imports}`);
    const outside = execFileSync(pythonPath, ['-c', `${imports}; print(${source}, end="")`]);
    expect(await evaluate(source)).toBe(String(outside));
  });

  test("a library uses its dependency and not Node.js's copy, from its constructors on, and still shares libc", async () => {
    expect(await reportOf(`ctypes.CDLL("${compileClient('direct')}")`)).toBe(OWN);
  });

  test('so does one that another library opens with lazy binding, on a thread that Python has started', async () => {
    const path = compileClient('lazy');
    const opener = compile(
      'libopener.so',
      `#include <dlfcn.h>\nint open_lazily(void) { return !dlopen("${path}", RTLD_LAZY); }`,
    );
    await plain.call(
      'execute',
      `thread = threading.Thread(target=ctypes.CDLL("${opener}").open_lazily); thread.start(); thread.join()`,
    );
    expect(await reportOf(`ctypes.CDLL("${path}")`)).toBe(OWN);
  });

  test("what JavaScript loads keeps Node.js's copies, and so does a library of Python's that depends on it", async () => {
    const path = compileClient('addon');
    const report = koffi.load(path).func('const char* report()')();
    expect(report).not.toContain('own');
    expect(report).toContain(process.versions.uv);

    const source = 'const char* zlibVersion(void); const char* report(void) { return zlibVersion(); }';
    const later = compile(
      'liblater.so',
      source,
      '-Wl,--no-as-needed',
      join(folder, 'libaddon-dependency.so'),
    );
    expect(await reportOf(`ctypes.CDLL("${later}")`)).toBe(report.split(',')[0]);
  });

  test("a library of the environment's that is not found, or is hidden by an older one, is named with the remedy", async () => {
    const lib = join(folder, 'lib');
    mkdirSync(lib);
    const versioned = (version) => {
      writeFileSync(join(folder, 'versions'), `${version} { global: f; };`);
      return compile(
        'libf.so.1',
        'void f(void) {}',
        `-Wl,-soname,libf.so.1,--version-script,${folder}/versions`,
      );
    };
    const client = compile('libclient.so', 'void f(void); void g(void) { f(); }', versioned('NEW'));
    renameSync(join(folder, 'libf.so.1'), join(lib, 'libf.so.1'));
    const open = () => evaluate(`ctypes.CDLL("${client}")`);
    const unrelated = await expectRejection(open(), 'TASK_FAILED', /libf.so.1: cannot open/);
    expect(unrelated.message).not.toContain('LD_LIBRARY_PATH');

    await plain.call('execute', `kept.append(sys.base_prefix); sys.base_prefix = "${folder}"`);
    try {
      const missing = await expectRejection(open(), 'UNSUPPORTED', /libf.so.1: cannot open/);
      await evaluate(`ctypes.CDLL("${versioned('OLD')}")`);
      const hidden = await expectRejection(open(), 'UNSUPPORTED', /version .NEW. not found/);
      for (const { message } of [missing, hidden]) expect(message).toContain(`with LD_LIBRARY_PATH=${lib},`);
    } finally {
      await plain.call('execute', 'sys.base_prefix = kept.pop()');
    }
  });
});
