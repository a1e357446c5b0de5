// The policy for which fused kernels to compile, and when to load them.
import { setTimeout } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { addon } from '../../../native/binding.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import type { KernelCode } from '../kernels/code.js';
import type { GeneratedKernels } from '../kernels/generated.js';
import type { Origin } from '../loops/parameters.js';
import { KERNEL_NAME } from '../loops/source.js';
import { fusedSourceOf } from './fused-source.js';
import type { Fusion } from './fusion.js';

/** Unloading a kernel would wait for the device, so none is evicted. Further loops stay apart. */
const MOST_KERNELS = 256;
const MOST_CANDIDATES = 1024;

/** What a launch costs, and memory's rate, in microseconds as an H100 has them. */
const LAUNCH_MICROS = 3;
const BYTES_PER_MICRO = 3e6;
/** A kernel is compiled once it would have saved this much, which is about what loading it costs. */
const PAYBACK_MICROS = 2000;

const IDLE_POLL_MS = 5;

export class FusedKernel {
  readonly code: KernelCode;
  readonly origins: readonly Origin[];
  #isLoading = false;
  /** If so, its loops stay apart for good. They give the same results, so no error is due. */
  #hasFailed = false;

  constructor(code: KernelCode, origins: readonly Origin[]) {
    this.code = code;
    this.origins = origins;
  }

  /** Starts to compile and load it, unless it is loaded. */
  isReadyAt(tenant: Tenant): boolean {
    if (this.code.functionAt(tenant.place)) return true;
    if (!this.#isLoading && !this.#hasFailed) void this.load(tenant, Infinity);
    return false;
  }

  /**
   * Loading waits for the device's running kernels, and stalls all launches meanwhile. So beside another tenant it waits
   * for a moment at which the device has no work, and gives up after `patienceMs`. Resolves to whether it is loaded.
   */
  async load({ place, compute }: Tenant, patienceMs: number): Promise<boolean> {
    const { code } = this;
    if (this.#hasFailed || code.functionAt(place)) return !this.#hasFailed;
    this.#isLoading = true;
    try {
      await code.module.imageFor(place.device);
      for (let waited = 0; code.isOpen && place.isOpen && waited <= patienceMs; waited += IDLE_POLL_MS) {
        if (!addon.hasDemand(place.device) || compute.isAlone) {
          await code.loadAt(place);
          return true;
        }
        await setTimeout(IDLE_POLL_MS, undefined, { ref: patienceMs < Infinity });
      }
    } catch {
      this.#hasFailed = true;
    } finally {
      this.#isLoading = false;
    }
    return false;
  }
}

/** One scheduler's fused kernels. */
export class FusedKernels {
  readonly #generated: GeneratedKernels;
  readonly #kernels = new Map<string, FusedKernel>();
  /** What each of the others would have saved so far. The bound is a size, since `max` would allocate every slot. */
  readonly #savings = new LRUCache<string, number>({ maxSize: MOST_CANDIDATES, sizeCalculation: () => 1 });

  constructor(generated: GeneratedKernels) {
    this.#generated = generated;
  }

  /** Notes that the fusion's loops have come once more, and gives its kernel if that has come to pay. */
  sight(fusion: Fusion, iterations: number): FusedKernel | undefined {
    const { key, spec, savedBytes } = fusion;
    const before = this.#savings.get(key) ?? 0;
    const saving = LAUNCH_MICROS * (spec.stages.length - 1) + (iterations * savedBytes) / BYTES_PER_MICRO;
    this.#savings.set(key, before + saving);
    return before > 0 && before + saving >= PAYBACK_MICROS ? this.obtain(fusion) : this.#kernels.get(key);
  }

  /** Undefined if there is no room for another. */
  obtain({ key, spec, kernels: stages }: Fusion): FusedKernel | undefined {
    if (!this.#kernels.has(key) && this.#kernels.size < MOST_KERNELS) {
      const { origins, ...source } = fusedSourceOf(spec);
      const title = [...new Set(stages.map(({ name }) => name))].join(' + ');
      const { code } = this.#generated.find(KERNEL_NAME, key, [], () => ({ ...source, title, stages }));
      this.#kernels.set(key, new FusedKernel(code, origins));
    }
    return this.#kernels.get(key);
  }
}
