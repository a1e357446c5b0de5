import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { addon } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { pathOf } from '../../../native/location.js';
import { Described, show } from '../../../places/describing.js';
import { checkOptions, invalid } from '../../../places/validation.js';
import type { Loan } from '../../api/interop/interop.js';
import { findPython, type PythonInstallation } from './discovery.js';
import { PythonKeywords } from './keywords.js';
import { type PythonArrays, PythonObject, type PythonValue } from './object.js';
import { isPlainObject } from './wire.js';

export interface PythonOptions {
  /** An interpreter, or the folder of a virtual environment. Defaults to what `python3` is in a shell. */
  path?: string | undefined;
}

/** CPython, in this process. There is one, which all Workers share, and it lasts until the process ends. */
export class Python extends Described {
  readonly executable: string;
  readonly version: string;

  private constructor({ executable, version }: PythonInstallation) {
    super();
    this.executable = executable;
    this.version = version;
  }

  /** Starts the interpreter, unless it runs already. Rejects with `BUSY` if a different one is running. */
  static async open(options: PythonOptions = {}): Promise<Python> {
    checkOptions('Python.open', options, ['path']);
    const { path } = options;
    if (path !== undefined && (typeof path !== 'string' || path === ''))
      throw invalid('path', 'a path', path);

    const installation = await findPython(path);
    const { executable, library } = installation;
    const prefix = `Cannot embed ${executable}`;
    const running = await addon.startPython(executable, library, pathOf('python')).catch((error) => {
      throw explained(prefix, error);
    });
    if (running !== executable)
      throw new ExecPlaceError(
        'BUSY',
        `${prefix}: a process has one interpreter, and this one has ${running}`,
      );
    await PythonObject.ask(prefix, 'greet');
    return new Python(installation);
  }

  /**
   * Makes keyword arguments, to pass as the last value of `call` or `with`. A plain object in that position
   * would arrive as a `dict`.
   */
  static keywords(values: {
    readonly [name: string]: PythonValue | PythonArrays | Loan | undefined;
  }): PythonKeywords {
    if (!isPlainObject(values)) throw invalid("keywords' argument", 'a plain object', values);
    return new PythonKeywords({ ...values });
  }

  /** Imports a module by its name, or a file by its URL or a path that ends in `.py`. */
  async import(module: string | URL): Promise<PythonObject> {
    const isUrl = typeof module !== 'string' || /^[a-z]+:\//i.test(module);
    const name = isUrl ? pathAt(module) : module;
    const prefix = `Cannot import ${show(name)}`;
    const isFile = isUrl || name.endsWith('.py');
    return (await PythonObject.ask(
      prefix,
      isFile ? 'load' : 'import',
      isFile ? resolve(name) : name,
    )) as PythonObject;
  }

  override toString(): string {
    return `Python ${this.version} (${this.executable})`;
  }
}

function pathAt(url: string | URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw invalid("import's argument", "a module's name, a path or a local file: URL", url);
  }
}
