// A module's variables as logical data. Their memory is adopted, as another library's is.
import { explained } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import { checkDevice } from '../../../places/devices.js';
import { checkOptions, checkText, invalid } from '../../../places/validation.js';
import { checkElement, type ElementType } from '../../core/data/element-types.js';
import type { LogicalData } from '../../core/data/logical-data.js';
import { KernelModule } from '../../work/kernels/kernel-module.js';
import type { Binding } from '../../work/kernels/variables.js';
import { newData } from '../handles/create.js';
import { DataHandle, type HandleServices } from '../handles/handles.js';
import type { Adoptions } from './adoption.js';

export interface GlobalOptions<Type extends ElementType> {
  dtype: Type;
  shape: readonly number[];
  /**
   * The device whose copy of the variable is meant: the module's kernels must run there. Defaults to where
   * they have run, or else to the first device that was opened.
   */
  device?: number | undefined;
}

interface GlobalServices extends HandleServices {
  readonly adoptions: Adoptions;
}

/** The variables that one scheduler has as data. */
export class Globals {
  readonly #services: GlobalServices;
  /** Those that have yet to let go of their module. */
  readonly #bindings = new Set<Binding>();

  constructor(services: GlobalServices) {
    this.#services = services;
  }

  bind(module: KernelModule, name: string, options: GlobalOptions<ElementType>): DataHandle {
    const { admission, adoptions, registry } = this.#services;
    if (!(module instanceof KernelModule)) throw invalid("global's first argument", 'a KernelModule', module);
    checkText("global's name", name);
    checkOptions('global', options, ['dtype', 'shape', 'device']);
    const element = checkElement(options.dtype);
    const device = options.device === undefined ? undefined : checkDevice(options.device);
    admission.checkOpen();
    module.checkOpen();
    admission.sink.checkRunsNow('global()', 'Call it before the recording');
    const data = newData(registry, element, options.shape, {});
    data.name = name;

    const variable = bindingOf(module, name, data, device);
    const { address, home, library } = variable;
    const onUnused = () => void variable.release().then(() => this.#bindings.delete(variable));
    this.#bindings.add(variable);
    try {
      const memory = { address, bytes: data.bytes, place: home.dataPlace, isPageable: false };
      adoptions.attach(data, memory, { owner: library, variable, onUnused });
    } catch (error) {
      onUnused();
      throw error;
    }
    return new DataHandle(this.#services, data, element);
  }

  /** For after the scheduler's last task. */
  async close(): Promise<void> {
    await Promise.all([...this.#bindings].map(({ release }) => release()));
  }
}

function bindingOf(
  module: KernelModule,
  name: string,
  data: LogicalData,
  device: number | undefined,
): Binding {
  try {
    return module.variables.bind(name, data, device);
  } catch (error) {
    throw explained(`Cannot make data of ${show(name)} in the module`, error);
  }
}
