import type { LoopSpec } from '../../core/launch.js';
import { Kernel } from './kernel.js';
import type { Param } from './params.js';

export interface Generated {
  readonly text: string;
  readonly params: readonly Param[];
  readonly loop?: LoopSpec;
  /** What errors and traces call it. Defaults to its name in the source. */
  readonly title?: string;
}

/** The kernels that a scheduler writes for itself. They stay loaded until it closes, since unloading waits for the device. */
export class GeneratedKernels {
  readonly #families = new Map<string, { traits: readonly unknown[]; kernel: Kernel }[]>();

  /** `family` and `traits` together must determine the source. Comparing them is cheaper than generating that. */
  find(name: string, family: string, traits: readonly unknown[], generate: () => Generated): Kernel {
    const variants = this.#families.get(family) ?? [];
    for (const known of variants) {
      if (known.traits.length === traits.length && known.traits.every((trait, at) => trait === traits[at]))
        return known.kernel;
    }
    const { text, params, loop, title = name } = generate();
    const kernel = Kernel.deferred(
      title,
      { name, text, options: [], headers: loop?.headers ?? [] },
      params,
      loop,
    );
    this.#families.set(family, [...variants, { traits, kernel }]);
    return kernel;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#families.values()].flat().map(({ kernel }) => kernel.close()));
  }
}
