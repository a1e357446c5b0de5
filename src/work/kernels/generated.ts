import type { KernelSource } from '../../../native/binding.js';
import type { LaunchedKernel, LoopSpec } from '../../core/launch.js';
import { KernelCode } from './code.js';
import { Kernel } from './kernel.js';
import { ModuleCode } from './module-code.js';
import { type Param, parseSignature } from './params.js';

export interface Generated {
  readonly text: string;
  readonly params: readonly Param[];
  readonly headers?: KernelSource['headers'];
  readonly options?: KernelSource['options'];
  readonly isDivisible?: boolean;
  readonly awaitsPredecessor?: boolean;
  readonly loop?: LoopSpec;
  readonly isFusible?: boolean;
  readonly stages?: readonly LaunchedKernel[];
  /** What errors and traces call it. Defaults to its name in the source. */
  readonly title?: string;
}

/**
 * The kernels that a scheduler writes for itself. Each is compiled when a task first needs it, so that an error in it fails
 * that task. They stay loaded until the scheduler closes, since unloading waits for the device.
 */
export class GeneratedKernels {
  readonly #families = new Map<string, { traits: readonly unknown[]; kernel: Kernel }[]>();

  /** `family` and `traits` together must determine the source. Comparing them is cheaper than generating that. */
  find(name: string, family: string, traits: readonly unknown[], generate: () => Generated): Kernel {
    const variants = this.#families.get(family) ?? [];
    for (const known of variants) {
      if (known.traits.length === traits.length && known.traits.every((trait, at) => trait === traits[at]))
        return known.kernel;
    }
    const { text, params, headers = [], options = [], isDivisible, title = name, ...facts } = generate();
    const module = new ModuleCode({ name, text, options, headers });
    const kernel = Kernel.of(
      new KernelCode(title, parseSignature(params, isDivisible), module, facts),
      params,
    );
    this.#families.set(family, [...variants, { traits, kernel }]);
    return kernel;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#families.values()].flat().map(({ kernel }) => kernel.close()));
  }
}
