import {
  addon,
  type FunctionInfo,
  type Handle,
  type HostKernelInfo,
  type KernelSource,
} from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { ContextPlace } from '../../../places/context-place.js';
import { show } from '../../../places/describing.js';
import { deviceCount, limitsOf } from '../../../places/devices.js';
import type { LaunchedKernel, LoopSpec } from '../../core/launch.js';
import { compileForDevice, compileForHost } from './compiler.js';
import { checkSignature, type Signature } from './params.js';
import { parameterSizesIn } from './ptx.js';

/** A scheduler that has launched the kernel. */
export interface KernelUser {
  /** Resolves once its launches of the kernel are over. */
  stopUsing(kernel: KernelCode): Promise<void>;
}

export interface LoadedKernel extends FunctionInfo {
  readonly library: Handle<'library'>;
}

interface Load {
  readonly finished: Promise<unknown>;
  readonly unload: () => Promise<void>;
}

/** One kernel, compiled and loaded wherever it is needed. */
export class KernelCode implements LaunchedKernel {
  static readonly #open = new Set<KernelCode>();
  static #count = 0;

  readonly id = ++KernelCode.#count;
  readonly name: string;
  readonly signature: Signature;
  readonly loop: LoopSpec | undefined;
  readonly users = new Set<KernelUser>();
  isOpen = true;
  onHost: HostKernelInfo | undefined = undefined;

  readonly #input: KernelSource | Uint8Array;
  /** Keyed by a place's `primary`, since green contexts use the kernels of their device's primary context. */
  readonly #loads = new Map<ContextPlace, Load>();
  readonly #functions = new Map<ContextPlace, LoadedKernel>();
  /** The library that was opened to check the kernel, if no device was open then. */
  #checked: Handle<'library'> | undefined;

  constructor(name: string, signature: Signature, input: KernelSource | Uint8Array, loop?: LoopSpec) {
    this.loop = loop;
    this.name = name;
    this.signature = signature;
    this.#input = input;
  }

  /** Resolves once the kernel is loaded on the open devices. If there are none, it is only checked. */
  static async create(
    name: string,
    signature: Signature,
    input: KernelSource | Uint8Array,
  ): Promise<KernelCode> {
    const code = new KernelCode(name, signature, input);
    try {
      if (ContextPlace.openDevices().length === 0) await code.#explaining(code.#checkUnloaded());
      await Promise.all(ContextPlace.openDevices().map((device) => code.loadAt(device)));
    } catch (error) {
      await code.close();
      throw error;
    }
    KernelCode.#open.add(code);
    return code;
  }

  /**
   * Loads a kernel that a task needs now, and every other open kernel with it. Loading waits for the device's
   * running kernels and stalls all launches meanwhile, so the time for it is before a place's first task.
   */
  async loadAllAt(place: ContextPlace): Promise<void> {
    const own = this.loadAt(place);
    await Promise.allSettled([own, ...[...KernelCode.#open].map((code) => code.loadAt(place))]);
    await own;
  }

  /** `place` is undefined for the host. */
  prepare(place: ContextPlace | undefined): Promise<unknown> {
    return place ? this.loadAt(place) : this.buildForHost();
  }

  /** `prepare`, in the background. A failure is dropped, since the task that needs the kernel tries again and reports it. */
  startPreparing(place: ContextPlace | undefined): void {
    if (!(place ? this.functionAt(place) : this.onHost)) this.prepare(place).catch(() => {});
  }

  functionAt(place: ContextPlace): LoadedKernel | undefined {
    return this.#functions.get(place.primary);
  }

  /** For a question that cannot wait. At a device that was opened after the kernel was made, it loads on this thread. */
  describeAt(place: ContextPlace): FunctionInfo {
    const loaded = this.functionAt(place);
    if (loaded) return loaded;
    const library = this.#checked ?? [...this.#functions.values()][0]?.library;
    if (library) return addon.loadFunctionNow(library, place.info.handle);
    throw new ExecPlaceError('INVALID_ARGUMENT', 'it is not loaded there. First await kernel.prepare(place)');
  }

  loadAt({ primary }: ContextPlace): Promise<unknown> {
    const known = this.#loads.get(primary);
    if (known) return known.finished;

    const finished = this.#explaining(this.#load(primary));
    const forget = () => {
      this.#functions.delete(primary);
      this.#loads.delete(primary);
      primary.cleanups.delete(unload);
    };
    const unload = once(() => finished.then((library) => addon.dispose([library]).then(forget), forget));
    primary.cleanups.add(unload);
    this.#loads.set(primary, { finished, unload });
    // The cause may pass, as a lack of memory does, so the next use tries again.
    finished.catch(forget);
    return finished;
  }

  async #load(primary: ContextPlace): Promise<Handle<'library'>> {
    const library = await this.#openLibrary(primary.device);
    try {
      const loaded = await addon.loadFunction(library, primary.info.handle);
      if (loaded.parameterSizes) checkSignature(this.signature, loaded.parameterSizes);
      this.#functions.set(primary, { ...loaded, library });
      return library;
    } catch (error) {
      await addon.dispose([library]);
      throw error;
    }
  }

  async #openLibrary(device: number): Promise<Handle<'library'>> {
    const input = this.#input;
    if (input instanceof Uint8Array) {
      this.#checkAgainst(Buffer.from(input).toString('latin1'), this.name);
      return addon.openLibrary(input, this.name);
    }
    const { cubin, ptx, loweredName } = await compileForDevice(input, limitsOf(device).capability);
    this.#checkAgainst(ptx, loweredName);
    return addon.openLibrary(cubin, loweredName);
  }

  #checkAgainst(ptx: string, name: string): void {
    const sizes = parameterSizesIn(ptx, name);
    if (sizes) checkSignature(this.signature, sizes);
  }

  /** Compiles the kernel only to find its errors. It opens no device, which the program has not asked for yet. */
  async #checkUnloaded(): Promise<void> {
    if (deviceCount() === 0 && !(this.#input instanceof Uint8Array)) await this.#build();
    else this.#checked = await this.#openLibrary(0);
  }

  sourceForHost(): KernelSource {
    if (!(this.#input instanceof Uint8Array)) return this.#input;
    throw new ExecPlaceError(
      'UNSUPPORTED',
      'the host place needs its source. Use Kernel.compile in place of Kernel.load',
    );
  }

  buildForHost(): Promise<void> {
    return this.#explaining(this.#build());
  }

  async #build(): Promise<void> {
    const built = await compileForHost(this.sourceForHost());
    checkSignature(this.signature, built.parameterSizes);
    this.onHost = built;
  }

  async #explaining<Result>(step: Promise<Result>): Promise<Result> {
    try {
      return await step;
    } catch (error) {
      throw explained(`Cannot prepare ${this}`, error);
    }
  }

  readonly close = once(async () => {
    this.isOpen = false;
    KernelCode.#open.delete(this);
    await Promise.all([...this.users].map((user) => user.stopUsing(this)));
    await Promise.all([...this.#loads.values()].map(({ unload }) => unload()));
    if (this.#checked) await addon.dispose([this.#checked]);
    this.users.clear();
    this.onHost = undefined;
  });

  checkOpen(): this {
    if (!this.isOpen) throw new ExecPlaceError('CLOSED', `Cannot use ${this}: it is closed`);
    return this;
  }

  toString(): string {
    return `kernel ${show(this.name)}`;
  }
}
