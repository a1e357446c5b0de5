// The package as its users get it.
import { existsSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { publint } from 'publint';
import { beforeAll, describe, expect, test } from 'vitest';
import { example, printed, testFirstSteps } from './first-steps.js';
import { Folder } from './folder.js';
import { checkout, newProject, newRepository, scratch } from './sources.js';

const INSTALLED = 'node_modules/execplace';
const PREBUILT = 'prebuilds/linux-x64';
const BINARIES = ['execplace.node', 'libexecplace_simulator.so'];

let repository: Folder;
let tarball: string;
/** An environment whose PATH has Node.js, npm and a shell, and nothing else. */
let withoutTools: NodeJS.ProcessEnv;

beforeAll(async () => {
  repository = await newRepository();
  await repository.run('npm', ['ci', '--ignore-scripts']);

  // Leftovers and flags that must not reach the tarball. The code does not even compile with these flags.
  for (const name of ['dist/src/stale.js', 'prebuilds/linux-arm64/stale.node'])
    repository.write(name, 'stale');
  for (const name of BINARIES) repository.write(`build/Release/${name}`, 'stale');
  repository.write('build/CMakeCache.txt', 'CMAKE_CXX_FLAGS:STRING=-fno-exceptions\n');
  const name = await repository.run('npm', ['pack', '--silent'], { CXXFLAGS: '-fno-exceptions' });
  tarball = repository.at(name.trim());

  const bin = new Folder(scratch.at('bin'));
  for (const tool of ['node', 'npm', 'npx', 'sh']) {
    symlinkSync(realpathSync((await bin.run('sh', ['-c', `command -v ${tool}`])).trim()), bin.at(tool));
  }
  withoutTools = { PATH: bin.path, CXX: undefined };
});

describe('from the tarball, with neither scripts nor tools', () => {
  let project: Folder;
  beforeAll(async () => {
    project = await newProject('from tarball', ['--ignore-scripts', tarball], withoutTools);
  });

  testFirstSteps(() => project);

  test('publint has nothing to say', async () => {
    const bytes = new Uint8Array(readFileSync(tarball));
    const { messages } = await publint({ pack: { tarball: bytes.buffer }, level: 'suggestion' });
    expect(messages).toEqual([]);
  });

  test('it holds the two binaries, no leftovers, and no path of the machine that packed it', async () => {
    const entries = readdirSync(project.at(INSTALLED), { recursive: true, withFileTypes: true });
    const paths = entries
      .filter((entry) => entry.isFile())
      .map((entry) => `${entry.parentPath}/${entry.name}`);
    const names = paths.map((path) => path.slice(project.at(INSTALLED).length + 1));
    expect(names.filter((name) => /stale|\.(node|so|o|a|pyc)$/.test(name)).sort()).toEqual(
      BINARIES.map((name) => `${PREBUILT}/${name}`),
    );
    expect(names.filter((name) => project.read(`${INSTALLED}/${name}`).includes(scratch.path))).toEqual([]);
  });

  test.each(BINARIES)('%s needs no more than RHEL 9 has', async (name) => {
    const newest: Record<string, string> = {
      GLIBC: '2.34',
      GLIBCXX: '3.4.29',
      CXXABI: '1.3.13',
      GCC: '7.0.0',
    };
    const headers = await project.run('objdump', ['-p', `${INSTALLED}/${PREBUILT}/${name}`]);
    const needs = Array.from(headers.matchAll(/^ +0x\w+ 0x\w+ \d+ ([A-Z]+)_(\S+)$/gm));
    const isLater = ([, library = '', version = '']: string[]) =>
      version.localeCompare(newest[library] ?? '', 'en', { numeric: true }) > 0;

    expect(headers).toContain('elf64-x86-64');
    expect(headers).not.toMatch(/RPATH|RUNPATH/);
    expect(new Set(needs.map(([, library]) => library))).toEqual(new Set(Object.keys(newest)));
    expect(needs.filter(isLater).map(([line]) => line)).toEqual([]);
  });

  test('all but building kernels for the CPU works without a compiler', async () => {
    const program = `
      import { ExecPlace, Scheduler } from 'execplace';
      import { info } from 'execplace/lab';
      const partition = await ExecPlace.device(0).split([16, 'rest']);
      const scheduler = new Scheduler();
      const data = scheduler.data(Int32Array.of(7));
      scheduler.on(partition.places[0]).run([data.readWrite()], () => {});
      console.log((await data.get())[0], scheduler.stats().bytesCopied);
      await scheduler.close();
      await partition.close();
      console.log((await info()).problems.map(({ part }) => part).join());`;
    expect(await project.evaluate(program, withoutTools)).toBe('7 8\ncompiler\n');
  });

  test('a C program finds the header and the library', async () => {
    const program =
      "import { cApi } from 'execplace/c'; console.log(JSON.stringify([cApi.include, cApi.library]))";
    const [include, library] = JSON.parse(await project.evaluate(program));
    project.write(
      'user.c',
      `#include <dlfcn.h>
      #include <execplace.h>
      int main(int count, char** arguments) {
        execplace_get_api_fn get = dlsym(dlopen(arguments[1], RTLD_LAZY), "execplace_get_api");
        return !get || get(EXECPLACE_API_VERSION)->version != EXECPLACE_API_VERSION;
      }`,
    );
    await project.run('cc', ['-I', include, 'user.c', '-ldl', '-o', 'user']);
    expect(await project.attempt('./user', [library])).toMatchObject({ status: 0 });
  });

  test('the Python bridge starts', async () => {
    const program = `
      import { Python } from 'execplace/python';
      const python = await Python.open({ path: process.env.PYTHON || 'python3' });
      console.log(await (await python.import('math')).call('gcd', 12, 18));`;
    expect(await project.evaluate(program)).toBe('6\n');
  });

  test('a pool runs without BullMQ, and says what to install for Redis', async () => {
    project.write('job.mjs', 'export default () => (item, scope) => scope.data(item);');
    const program = `
      import { ProcessPool } from 'execplace/pool';
      const pool = await ProcessPool.open('job.mjs');
      console.log((await pool.run(Int32Array.of(7)))[0]);
      await pool.close();
      await ProcessPool.open('job.mjs', { redis: 'redis://127.0.0.1:0', queue: 'q' }).catch(({ message }) => console.log(message));`;
    expect(await project.evaluate(program)).toMatch(/^7\nRedis needs two more packages: npm install bullmq/);
  });

  test('the command sweeps a workload, and writes its report', async () => {
    project.write(
      'workload.mjs',
      `import 'execplace';
      export const urgent = (scope, place) => scope.on(place).run([], () => {}).done;
      export const bulk = urgent;`,
    );
    const quick = ['--sms', '8', '--rate', '5000', '--requests', '300'];
    await project.run('npx', ['--no', 'execplace', 'sweep', 'workload.mjs', ...quick]);
    expect(project.read('sweep.html').toString()).toContain('<svg');
  });
});

describe('from the tarball, with scripts', () => {
  let project: Folder;
  const rebuild = ['rebuild', 'execplace'];
  beforeAll(async () => {
    // Nested, the headers lie where they do in a checkout, and a compiler cache can serve the build.
    project = await newProject('with-scripts', ['--install-strategy=nested', tarball], withoutTools);
  });

  test('nothing is built while the prebuilt addon loads', () => {
    expect(existsSync(project.at(`${INSTALLED}/build`))).toBe(false);
  });

  describe('where the prebuilt addon needs a later libc', () => {
    beforeAll(() => {
      const name = `${INSTALLED}/${PREBUILT}/execplace.node`;
      const binary = project.read(name);
      binary.write('GLIBC_9.99', binary.indexOf('GLIBC_2.34'));
      project.write(name, binary);
    });

    test('an import gives the reason and the remedies', async () => {
      const program = "await import('execplace').catch(({ code, message }) => console.log(code, message))";
      expect(await project.evaluate(program)).toMatch(
        /^UNSUPPORTED .*GLIBC_9\.99' not found.*npm run build:native --prefix .*install script.*Ubuntu/s,
      );
    });

    test('the install script fails without tools, and names them', async () => {
      expect(await project.attempt('npm', rebuild, withoutTools)).toMatchObject({
        status: 1,
        stderr: expect.stringMatching(/GLIBC_9\.99.*Install CMake 3\.18/s),
      });
    });

    test('the install script builds from source', async () => {
      await project.run('npm', rebuild);
      expect(await project.evaluate(example)).toBe(printed);
    });
  });
});

describe('from a git URL', () => {
  let project: Folder;
  beforeAll(async () => {
    project = await newProject('from-git', [`git+file://${repository.path}`]);
  });

  testFirstSteps(() => project);
});

test('an instrumented build is refused a place in the tarball', async () => {
  repository.write('build/instrumented.c', 'int first(int* numbers) { return numbers[0]; }');
  const flags = ['-fsanitize=address', '-c', '-o', 'build/Release/execplace.node'];
  await repository.run('cc', ['build/instrumented.c', ...flags]);
  expect(await repository.attempt(process.execPath, ['dist/install/stage-prebuild.js'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('is instrumented'),
  });
});

test('the lock file names no registry', () => {
  expect(checkout.read('package-lock.json').toString()).not.toContain('"resolved"');
});
