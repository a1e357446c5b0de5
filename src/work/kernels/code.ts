import type { Compiled, FunctionInfo, HostKernelInfo, KernelSource } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import { ContextPlace } from '../../../places/context-place.js';
import { show } from '../../../places/describing.js';
import { deviceCount } from '../../../places/devices.js';
import type { LaunchedKernel, LoopSpec } from '../../core/launch.js';
import { compileForHost } from './compiler.js';
import type { ModuleCode } from './module-code.js';
import { checkSignature, type Signature, warnOfTypes } from './params.js';
import { parametersIn } from './ptx.js';
import type { Variables } from './variables.js';

/** A scheduler that has launched the kernel. */
export interface KernelUser {
  /** Resolves once its launches of the kernel are over. */
  stopUsing(kernel: KernelCode): Promise<void>;
}

/** What a kernel has from its `KernelModule`. */
interface Membership {
  readonly symbol: string;
  readonly variables: Variables;
  /** The module's kernels that have yet to finish closing. */
  readonly siblings: Set<KernelCode>;
}

/** One kernel, loaded wherever it is needed. That of `Kernel.compile` or `Kernel.load` has a module to itself. */
export class KernelCode implements LaunchedKernel {
  static readonly #open = new Set<KernelCode>();
  static #count = 0;

  readonly id = ++KernelCode.#count;
  readonly name: string;
  readonly signature: Signature;
  readonly loop: LoopSpec | undefined;
  readonly isFusible: boolean;
  readonly stages: readonly LaunchedKernel[] | undefined;
  readonly awaitsPredecessor: boolean;
  readonly module: ModuleCode;
  readonly member: Membership | undefined;
  readonly users = new Set<KernelUser>();
  isOpen = true;
  onHost: HostKernelInfo | undefined = undefined;

  // These two are keyed by a place's `primary`.
  readonly #loads = new WeakMap<ContextPlace, Promise<unknown>>();
  readonly #functions = new WeakMap<ContextPlace, FunctionInfo>();
  readonly #letGo: () => Promise<void>;

  constructor(
    name: string,
    signature: Signature,
    module: ModuleCode,
    {
      loop,
      isFusible = false,
      stages,
      awaitsPredecessor = false,
      member,
    }: Partial<Pick<KernelCode, 'loop' | 'isFusible' | 'stages' | 'awaitsPredecessor' | 'member'>> = {},
  ) {
    this.loop = loop;
    this.isFusible = isFusible;
    this.stages = stages;
    this.awaitsPredecessor = awaitsPredecessor;
    this.name = name;
    this.signature = signature;
    this.module = module;
    this.member = member;
    this.#letGo = module.hold();
    member?.siblings.add(this);
  }

  /**
   * Resolves once the kernel is loaded on the open devices. If there are none, it is only checked: against `ptx`, if its
   * module is compiled already. A failure closes it.
   */
  async open(ptx?: string): Promise<this> {
    try {
      if (ContextPlace.openDevices().length === 0) await this.#explaining(this.#checkUnloaded(ptx));
      if (this.isOpen) await Promise.all(ContextPlace.openDevices().map((device) => this.loadAt(device)));
    } catch (error) {
      await this.close();
      throw error;
    }
    if (this.isOpen) KernelCode.#open.add(this);
    return this;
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

  functionAt(place: ContextPlace): FunctionInfo | undefined {
    return this.#functions.get(place.primary);
  }

  /** For a question that cannot wait. At a device that was opened after the kernel was made, it loads on this thread. */
  describeAt(place: ContextPlace): Omit<FunctionInfo, 'handle'> {
    return this.functionAt(place) ?? this.module.describeNow(place.primary, this.#symbolIn);
  }

  loadAt({ primary }: ContextPlace): Promise<unknown> {
    const known = this.#loads.get(primary);
    if (known) return known;
    const finished = this.#explaining(this.#load(primary));
    this.#loads.set(primary, finished);
    // The cause may pass, as a lack of memory does, so the next use tries again.
    finished.catch(() => this.#loads.delete(primary));
    return finished;
  }

  async #load(primary: ContextPlace): Promise<void> {
    const loaded = await this.module.load(primary, this.#symbolIn);
    if (loaded.parameterSizes) checkSignature(this.signature, loaded.parameterSizes);
    this.#functions.set(primary, loaded);
  }

  readonly #symbolIn = ({ ptx, loweredName }: Omit<Compiled, 'cubin'>): string => {
    const symbol = this.member?.symbol ?? loweredName;
    const parameters = parametersIn(ptx, symbol);
    if (parameters) {
      checkSignature(
        this.signature,
        parameters.map(({ bytes }) => bytes),
      );
      warnOfTypes(this.name, this.signature, parameters);
    }
    return symbol;
  };

  /** Opens no device, which the program has not asked for yet. */
  async #checkUnloaded(ptx: string | undefined): Promise<void> {
    if (ptx !== undefined) this.#symbolIn({ ptx, loweredName: '' });
    else if (deviceCount() === 0 && this.module.source) await this.#build();
    else await this.module.check(this.#symbolIn);
  }

  sourceForHost(): KernelSource {
    const { source } = this.module;
    if (source && !this.member) return source;
    const [why, call] = source
      ? ["has no copy of a module's variables", 'KernelModule']
      : ['needs its source', 'Kernel.load'];
    throw new ExecPlaceError('UNSUPPORTED', `the host place ${why}. Use Kernel.compile in place of ${call}`);
  }

  buildForHost(): Promise<void> {
    return this.#explaining(this.#build());
  }

  async #build(): Promise<void> {
    const source = this.sourceForHost();
    const built = await compileForHost(source);
    checkSignature(this.signature, built.parameterSizes);
    warnOfTypes(this.name, this.signature, parametersIn(built.ptx, source.name) ?? []);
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
    await this.#letGo();
    this.member?.siblings.delete(this);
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
