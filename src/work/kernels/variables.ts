// A variable has a copy in each context, while logical data has one value. So once a module's variable has been data, the
// module has a *home*: the device whose copies count, and the only one where its kernels run.
import type { Handle } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';
import type { LogicalData, ModuleVariable } from '../../core/data/logical-data.js';
import type { ModuleCode } from './module-code.js';
import { variableIn } from './symbols.js';

const REMEDY = 'Compile a module for each device or context';

/** A variable's memory, for one logical data to use. */
export interface Binding extends ModuleVariable {
  readonly address: number;
  readonly home: ContextPlace;
  readonly library: Handle<'library'>;
  /** For when the memory is out of use. */
  readonly release: () => Promise<void>;
}

/** Which data stands for the variables of one `KernelModule`, and where. */
export class Variables {
  readonly #code: ModuleCode;
  /** The data that may still use a variable, and that variable's symbol. */
  readonly #bound = new Map<LogicalData, string>();
  /** The `primary` of each place that has been given a launch. */
  readonly #launchedAt = new Set<ContextPlace>();
  #home: ContextPlace | undefined;

  constructor(code: ModuleCode) {
    this.#code = code;
  }

  /** Throws unless the module's kernels may run there. */
  noteLaunchAt({ primary }: ContextPlace): void {
    if (this.#home && this.#home !== primary)
      throw new ExecPlaceError(
        'UNSUPPORTED',
        `its module's variables are in the primary context of ${this.#home}. ${REMEDY}`,
      );
    this.#launchedAt.add(primary);
  }

  bind(name: string, data: LogicalData, device: number | undefined): Binding {
    const home = this.#homeOn(device);
    const { symbol, bytes, space } = variableIn(this.#code.compiledFor(home).ptx, name);
    if (space === '__managed__')
      throw new ExecPlaceError('UNSUPPORTED', 'it is __managed__. Declare it __device__');
    if (bytes !== data.bytes)
      throw new ExecPlaceError(
        'INVALID_ARGUMENT',
        `it has ${bytes} bytes, but dtype and shape give ${data.bytes}`,
      );
    this.#checkFree(symbol, data);
    const { address, library } = this.#code.locate(home, symbol);
    const alignment = data.element?.bytes ?? 1;
    if (address % alignment !== 0)
      throw new ExecPlaceError(
        'INVALID_ARGUMENT',
        `it is not aligned for that dtype. Declare it __align__(${alignment})`,
      );

    this.#home = home;
    this.#bound.set(data, symbol);
    const letGo = this.#code.hold();
    const release = () => {
      this.#bound.delete(data);
      return letGo();
    };
    return { module: this.#code, isConstant: space === '__constant__', address, home, library, release };
  }

  #homeOn(device: number | undefined): ContextPlace {
    const used = this.#home ? [this.#home] : [...this.#launchedAt];
    const home = ContextPlace.ofDevice(device ?? (used[0] ?? ContextPlace.openDevices()[0])?.device ?? 0);
    const other = used.find((place) => place !== home);
    if (!other) return home;
    throw new ExecPlaceError(
      'UNSUPPORTED',
      `the module is in use at ${other}, which has other copies of its variables than ${home}. ${REMEDY}`,
    );
  }

  /** Nothing would order two open data. Closed data is ordered before its successor, but only within its scheduler. */
  #checkFree(symbol: string, { owner }: LogicalData): void {
    for (const [other, taken] of this.#bound) {
      if (taken !== symbol) continue;
      if (other.owner !== owner)
        throw new ExecPlaceError(
          'BUSY',
          `another scheduler has it as ${other}. Close that data, and await that scheduler's wait()`,
        );
      if (!other.isClosed) throw new ExecPlaceError('BUSY', `it is ${other} already. Use or close that one`);
    }
  }
}
