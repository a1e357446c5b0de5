import type { Core } from '../../core/core.js';
import type { KernelCode, KernelUser } from './code.js';
import { GeneratedKernels } from './generated.js';

type Parts = Pick<Core, 'lanes' | 'placeRuntimes' | 'whenUnused'>;

/** The kernels that one scheduler has launched or generated. None is unloaded while its tasks need it. */
export class KernelRegistry implements KernelUser {
  readonly generated = new GeneratedKernels();
  readonly #core: Parts;
  readonly #used = new Set<KernelCode>();

  constructor(core: Parts) {
    this.#core = core;
  }

  use(kernel: KernelCode): void {
    this.#used.add(kernel);
    kernel.users.add(this);
  }

  /** Waits for the kernel's submitted launches, and closes the graphs that hold it. */
  async stopUsing(kernel: KernelCode): Promise<void> {
    const { lanes, placeRuntimes } = this.#core;
    await this.#core.whenUnused(kernel);
    const resources = placeRuntimes.all().flatMap((runtime) => [...runtime.resources]);
    await Promise.all(resources.filter(({ kernels }) => kernels?.has(kernel)).map((graph) => graph.close()));
    await lanes.tails().completion();
    this.#used.delete(kernel);
  }

  /** For after the scheduler's last task. */
  async close(): Promise<void> {
    for (const kernel of this.#used) kernel.users.delete(this);
    await this.generated.close();
  }
}
