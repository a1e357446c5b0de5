// Handles to Python objects, and the bodies made of them. They share a file because their public types name each other.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError, explained } from '../../../native/errors.js';
import { Described, show } from '../../../places/describing.js';
import { checkBoolean, checkOptions, invalid } from '../../../places/validation.js';
import type { Loan } from '../../api/interop/interop.js';
import { LoanHandle } from '../../api/interop/loan.js';
import { Scheduler } from '../../api/scheduler.js';
import { Workspace } from '../../api/workspace.js';
import type { Data } from '../../core/data/data.js';
import type { ElementType } from '../../core/data/element-types.js';
import { guarded, waitForLaunchesOf } from '../../core/order/await-guard.js';
import { ExternalBody, type Protocol } from '../../work/tasks/external-body.js';
import { BoundFunction, PythonFunction } from './function.js';
import { PythonKeywords } from './keywords.js';
import { LEGACY_STREAM, tagOfLoan } from './memory.js';
import { protocolOf } from './protocol.js';
import { Reference } from './reference.js';
import { decode, encode } from './wire.js';

/**
 * A value that is copied between JavaScript and Python, in either direction. Any other Python object stays in
 * Python, behind a `PythonObject`.
 */
export type PythonValue =
  | null
  | boolean
  | number
  | bigint
  | string
  | Uint8Array
  | PythonObject
  | readonly PythonValue[]
  | { readonly [key: string]: PythonValue };

/**
 * Typed arrays as arguments, alone or inside arrays and objects. Python gets a copy of each as a NumPy array,
 * except that a `Uint8Array` arrives as bytes.
 */
export type PythonArrays =
  | NodeJS.TypedArray
  | readonly (PythonValue | PythonArrays)[]
  | { readonly [key: string]: PythonValue | PythonArrays };

export interface PythonBodyOptions {
  /** Whose arrays the function gets. By default it gets objects that any of them can take in with no copy. */
  tensors?: 'torch' | 'cupy' | 'numpy' | undefined;
  /**
   * Runs the function as a CUDA graph from its third task on, after which Python is no longer called. You
   * promise that its work on the GPU depends only on its tensors' shapes and types, and on the values given
   * to `with`.
   */
  capture?: boolean | undefined;
}

type Exported = [
  capsule: PythonObject,
  pointer: number,
  dtype: ElementType,
  number[],
  number[] | null,
  isOnGpu: boolean,
  device: number,
  isReadOnly: boolean,
];

/** A handle to an object in Python. Its calls run on Python's main thread, in order, with no place active. */
export class PythonObject extends Described implements Disposable {
  readonly #reference: Reference;
  readonly #description: string;

  private constructor(id: number, description: string) {
    super();
    this.#reference = new Reference(id);
    this.#description = description;
  }

  static readonly #wrap = (id: number, description: string) => new PythonObject(id, description);

  /** @internal Has Python's main thread carry out one of the requests in execplace_bridge/calls.py. */
  static async ask(lead: string, request: string, ...values: unknown[]): Promise<unknown> {
    try {
      // A loan's claim is made in `toJSON`, after all values have been checked, since only Python can end a claim.
      const tagOf = (value: object) => {
        if (!(value instanceof LoanHandle)) return PythonObject.#tagOf(value);
        const lending = value.checkOpen();
        if (lending.stream && lending.at.kind === 'host')
          throw invalid(
            'A loan of host memory to Python',
            'made without a stream, which NumPy cannot wait for',
            value,
          );
        return { toJSON: () => tagOfLoan(lending) };
      };
      const reply = await addon.ask(JSON.stringify(encode([request, ...values], tagOf)));
      return decode(reply, PythonObject.#wrap, 'UNSUPPORTED');
    } catch (error) {
      throw explained(lead, error);
    }
  }

  static #tagOf(value: object, references?: Reference[]): object | undefined {
    if (!(#reference in value)) return undefined;
    if (value.#reference.isClosed) throw new ExecPlaceError('CLOSED', `${value} is closed`);
    references?.push(value.#reference);
    return { object: value.#reference.id };
  }

  /** Its attribute. */
  async get<Result = PythonValue>(name: string): Promise<Result> {
    return (await PythonObject.ask(`Cannot get ${this.#member(name)}`, 'get', this, name)) as Result;
  }

  /** Calls its attribute. A loan arrives as a tensor. */
  async call<Result = PythonValue>(
    name: string,
    ...values: (PythonValue | PythonArrays | PythonKeywords | Loan | undefined)[]
  ): Promise<Result> {
    return (await PythonObject.ask(
      `The call of ${this.#member(name)} failed`,
      'call',
      this,
      name,
      ...PythonKeywords.split(values),
    )) as Result;
  }

  /** Its attribute as a task body. It is called with a tensor for each access to data, and then the body's values. */
  async body<Result = PythonValue>(
    name: string,
    options: PythonBodyOptions = {},
  ): Promise<PythonBody<Result>> {
    checkOptions('body', options, ['tensors', 'capture']);
    const { tensors } = options;
    if (tensors !== undefined && !['torch', 'cupy', 'numpy'].includes(tensors))
      throw invalid('tensors', "'torch', 'cupy' or 'numpy'", tensors);
    const isCaptured = checkBoolean('capture', options.capture ?? false);
    if (isCaptured && tensors === 'numpy')
      throw invalid(
        'With capture, tensors',
        "'torch' or 'cupy', since NumPy's work is on no stream",
        tensors,
      );
    const lead = `Cannot make a body of ${this.#member(name)}`;
    const prepared = (await PythonObject.ask(lead, 'prepare', this, name, tensors)) as PythonObject;
    return new PythonBody(
      new PythonFunction({
        name,
        tensors,
        isCaptured,
        reference: prepared.#reference,
        tagOf: PythonObject.#tagOf,
        resultOf: (reply) => decode(reply, PythonObject.#wrap, 'TASK_FAILED'),
      }),
    );
  }

  /** Adopts a contiguous tensor of any framework that speaks DLPack, after the work on its current stream. */
  async toData<Type extends ElementType = ElementType>(scheduler: Scheduler): Promise<Data<Type>> {
    if (!(scheduler instanceof Scheduler))
      throw invalid("toData's argument", 'a Scheduler', scheduler, Workspace);
    const lead = `Cannot adopt ${this}`;
    const [capsule, pointer, dtype, shape, strides, isOnGpu, device, isReadOnly] = (await PythonObject.ask(
      lead,
      'export',
      this,
    )) as Exported;
    const array = {
      pointer: BigInt(pointer),
      dtype,
      shape,
      strides: strides ?? undefined,
      stream: isOnGpu ? LEGACY_STREAM : undefined,
    };
    try {
      const details = { owner: capsule.#reference.handle, device, isReadOnly };
      return scheduler.runtime.adoptions.adopt(array, details) as Data as Data<Type>;
    } catch (error) {
      throw explained(lead, error);
    } finally {
      capsule.close();
    }
  }

  /** Lets Python drop it, once the calls and tasks submitted so far have used it. */
  close(): void {
    this.#reference.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #member(name: unknown): string {
    if (typeof name !== 'string') throw invalid("An attribute's name", 'a string', name);
    return `${show(name)} of ${this}`;
  }

  override toString(): string {
    return `the Python ${this.#description}`;
  }
}

/** A Python function as a task body. */
export class PythonBody<Result = PythonValue> extends ExternalBody<Result> implements AsyncDisposable {
  readonly #function: PythonFunction;
  readonly #protocol: Protocol;

  /** @internal */
  constructor(target: PythonFunction, values: readonly unknown[] = []) {
    super();
    this.#function = target;
    this.#protocol = protocolOf(new BoundFunction(target, values));
  }

  /** The same function, with these values after its tensors. They are taken now. */
  with(...values: (PythonValue | PythonArrays | PythonKeywords | undefined)[]): PythonBody<Result> {
    return new PythonBody(this.#function, values);
  }

  /** @internal */
  get protocol(): Protocol {
    return this.#protocol;
  }

  /**
   * Refuses new tasks of this function, from every body that `with` made of it too. Once the submitted tasks
   * have run, it frees the captured graphs and their memory.
   */
  close(): Promise<void> {
    return guarded(this.#function.close(), waitForLaunchesOf(`the close() of ${this}`, this.#function));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    return this.#function.toString();
  }
}
