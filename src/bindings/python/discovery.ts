// Finds the interpreter by running it, so that shims, links and virtual environments resolve as they do in a shell.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ExecPlaceError } from '../../../native/errors.js';
import { pathOf } from '../../../native/location.js';
import { messageOf, show } from '../../../places/describing.js';

export interface PythonInstallation {
  readonly executable: string;
  readonly version: string;
  /** The path of its libpython. */
  readonly library: string;
}

/** What python/probe.py prints, as its last line. */
interface ProbeResult extends Omit<PythonInstallation, 'library'> {
  readonly isRecent: boolean;
  readonly hasCtypes: boolean;
  readonly libraries: readonly string[];
}

const PROBE_TIMEOUT_MS = 60_000;

/** `path` is an executable, or the folder of a virtual environment. */
export async function findPython(path = 'python3'): Promise<PythonInstallation> {
  const inEnvironment = join(path, 'bin', 'python3');
  const { executable, version, isRecent, hasCtypes, libraries } = await probe(
    existsSync(inEnvironment) ? inEnvironment : path,
  );
  const refuse = (why: string) => new ExecPlaceError('UNSUPPORTED', `Cannot embed ${executable}: ${why}`);
  if (!isRecent) throw refuse(`it is Python ${version}. Use CPython 3.9 or later`);
  if (!hasCtypes) throw refuse("it lacks ctypes. Install libffi's headers, and build it again");

  const library = libraries.find((candidate) => existsSync(candidate));
  if (library) return { executable, version, library };
  throw refuse(
    `it has no shared library, such as ${libraries[0]}. On Debian or Ubuntu, install ` +
      `libpython${version.split('.', 2).join('.')}; a Python built from source needs --enable-shared`,
  );
}

async function probe(command: string): Promise<ProbeResult> {
  try {
    const { stdout } = await promisify(execFile)(command, [pathOf('python/probe.py')], {
      timeout: PROBE_TIMEOUT_MS,
    });
    return JSON.parse(stdout.trimEnd().split('\n').at(-1) ?? '');
  } catch (cause) {
    const reason =
      cause instanceof SyntaxError ? 'it did not answer as Python does' : messageOf(cause).trim();
    const remedy =
      'Install Python 3.9 or later, or give Python.open the path of an interpreter or an environment';
    throw new ExecPlaceError('UNSUPPORTED', `Cannot run ${show(command)}: ${reason}. ${remedy}`, { cause });
  }
}
