import { ExecPlaceError, explained } from '../../../native/errors.js';
import { ContextPlace } from '../../../places/context-place.js';
import { Described } from '../../../places/describing.js';
import { checkOptions, checkText } from '../../../places/validation.js';
import { guarded, waitForLaunchesOf } from '../../core/order/await-guard.js';
import { KernelCode } from './code.js';
import { type CompileOptions, checkSource, Kernel, type KernelDescription } from './kernel.js';
import { ModuleCode } from './module-code.js';
import { type Param, parseSignature } from './params.js';
import { kernelIn } from './symbols.js';
import { Variables } from './variables.js';

/** What `Kernel.compile` takes, without a kernel's `name` and `params`. */
export type ModuleOptions = Omit<CompileOptions<unknown>, 'name' | 'params'>;

/** One compilation, whose kernels share its `__device__` and `__constant__` variables. They run at GPU places only. */
export class KernelModule extends Described implements AsyncDisposable {
  /** @internal */
  readonly variables: Variables;
  readonly #code: ModuleCode;
  readonly #ptx: string;
  readonly #kernels = new Set<KernelCode>();
  readonly #letGo: () => Promise<void>;
  #closing: Promise<void> | undefined;

  private constructor(code: ModuleCode, ptx: string) {
    super();
    this.variables = new Variables(code);
    this.#code = code;
    this.#ptx = ptx;
    this.#letGo = code.hold();
  }

  /** Compiles CUDA C++ for the open devices. `COMPILE_FAILED` carries the log. */
  static async compile(description: ModuleOptions): Promise<KernelModule> {
    checkOptions('KernelModule.compile', description, ['source', 'options', 'headers']);
    const code = new ModuleCode(checkSource(description));
    const [first = 0, ...others] = ContextPlace.openDevices().map(({ device }) => device);
    try {
      const [{ ptx }] = await Promise.all([
        code.imageFor(first),
        ...others.map((device) => code.imageFor(device)),
      ]);
      return new KernelModule(code, ptx);
    } catch (error) {
      throw explained('Cannot compile the module', error);
    }
  }

  /**
   * Finds one of the module's kernels, and loads it on the open devices. A template needs an explicit
   * instantiation in the source.
   */
  async kernel<const Params extends readonly Param[]>(
    description: KernelDescription<Params>,
  ): Promise<Kernel<Params>> {
    checkOptions('module.kernel', description, ['name', 'params']);
    const { params } = description;
    const [name, signature] = [checkText('name', description.name), parseSignature(params)];
    this.checkOpen();
    const code = new KernelCode(name, signature, this.#code, {
      member: { symbol: this.#symbolOf(name), variables: this.variables, siblings: this.#kernels },
    });
    await code.open(this.#ptx);
    return Kernel.of(code.checkOpen(), params);
  }

  #symbolOf(name: string): string {
    try {
      return kernelIn(this.#ptx, name);
    } catch (error) {
      throw explained('Cannot get a kernel of the module', error);
    }
  }

  /**
   * Closes the module's kernels. Data from `scheduler.global` stays usable, and the code is unloaded once
   * that data is closed too.
   */
  close(): Promise<void> {
    const kernels = [...this.#kernels];
    this.#closing ??= Promise.all(kernels.map((kernel) => kernel.close())).then(this.#letGo);
    return guarded(this.#closing, waitForLaunchesOf(`the close() of ${this}`, ...kernels));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  checkOpen(): void {
    if (this.#closing) throw new ExecPlaceError('CLOSED', 'Cannot use the module: it is closed');
  }

  override toString(): string {
    return 'a kernel module';
  }
}
