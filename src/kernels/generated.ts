import { Kernel } from './kernel.js';
import type { Param } from './params.js';

export interface Generated {
  readonly text: string;
  readonly params: readonly Param[];
}

/** The kernels that a scheduler writes for itself. They stay loaded until it closes, since unloading waits for the device. */
export class GeneratedKernels {
  readonly #families = new Map<string, Map<string, Kernel>>();

  /** There are two keys, so that a long text that is passed again and again is hashed only once. */
  find(name: string, family: string, variant: string, generate: () => Generated): Kernel {
    const variants = this.#families.get(family) ?? new Map<string, Kernel>();
    let kernel = variants.get(variant);
    if (!kernel) {
      const { text, params } = generate();
      kernel = Kernel.deferred({ name, text, options: [], headers: [] }, params);
      this.#families.set(family, variants.set(variant, kernel));
    }
    return kernel;
  }

  async close(): Promise<void> {
    const kernels = [...this.#families.values()].flatMap((variants) => [...variants.values()]);
    await Promise.all(kernels.map((kernel) => kernel.close()));
  }
}
