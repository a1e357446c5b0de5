import { types } from 'node:util';
import type { KernelSource } from '../../../native/binding.js';
import { explained } from '../../../native/errors.js';
import { Described, show } from '../../../places/describing.js';
import { limitsOf } from '../../../places/devices.js';
import { contextOf, type ExecPlace } from '../../../places/exec-place.js';
import type { GpuPlace } from '../../../places/place.js';
import {
  checkLength,
  checkOptions,
  checkText,
  invalid,
  MOST_SOURCE_CHARACTERS,
} from '../../../places/validation.js';
import { guarded, waitForLaunchesOf } from '../../core/order/await-guard.js';
import { KernelCode } from './code.js';
import { checkGeometry, type LaunchGeometry } from './geometry.js';
import { ModuleCode } from './module-code.js';
import { occupancyOf } from './occupancy.js';
import { type Param, parseSignature } from './params.js';

export interface KernelDescription<Params> {
  /** For source, as C++ spells it: `axpy`, `ops::scale<float>`. For an image, the symbol. */
  name: string;
  params: Params;
}

export interface CompileOptions<Params> extends KernelDescription<Params> {
  /** CUDA C++. */
  source: string;
  /** For NVRTC, one to a string: `-DTILE=16`. */
  options?: readonly string[] | undefined;
  /** The text of each file that the source includes, by its name. */
  headers?: Readonly<Record<string, string>> | undefined;
}

export interface LoadOptions<Params> extends KernelDescription<Params> {
  /** PTX, a cubin or a fatbin. */
  image: string | ArrayBufferView | ArrayBuffer;
}

const MOST_IMAGE_BYTES = 2 ** 28;
const MOST_OPTIONS = 2 ** 16;
const MOST_HEADERS = 2 ** 16;

/** Gives a source that names no kernel. */
export function checkSource({
  source,
  options = [],
  headers = {},
}: Omit<CompileOptions<unknown>, 'name' | 'params'>): KernelSource {
  if (!Array.isArray(options)) throw invalid('options', 'an array of strings', options);
  checkLength('options', options.length, MOST_OPTIONS, 'strings');
  if (typeof headers !== 'object' || headers === null || Symbol.iterator in headers) {
    throw invalid('headers', 'an object of texts by their names', headers);
  }
  const files = Object.keys(headers);
  checkLength('headers', files.length, MOST_HEADERS, 'files');

  let total = 0;
  const counted = (subject: string, text: unknown, mayBeEmpty = false): string => {
    if (typeof text === 'string') total += text.length;
    checkLength('A source with its headers and options', total, MOST_SOURCE_CHARACTERS, 'characters');
    return checkText(subject, text, mayBeEmpty);
  };
  return {
    text: counted('source', source),
    name: '',
    options: Array.from(options, (option) => counted('Each option', option)),
    headers: files.map((file) => [
      counted("A header's name", file),
      counted(`The header ${show(file)}`, headers[file], true),
    ]),
  };
}

function copyImage(image: unknown): Buffer {
  if (typeof image === 'string') {
    checkLength('image', image.length, MOST_IMAGE_BYTES, 'characters');
    // The lookbehind keeps the search linear when NULs are not at the end.
    return Buffer.from(checkText('image', image.replace(/(?<!\0)\0+$/, ''), false, MOST_IMAGE_BYTES));
  }
  const view = types.isAnyArrayBuffer(image) ? new Uint8Array(image) : image;
  if (!ArrayBuffer.isView(view) || view.byteLength === 0)
    throw invalid('image', 'PTX text, or the bytes of an image', image);
  checkLength('image', view.byteLength, MOST_IMAGE_BYTES, 'bytes');
  const bytes = Buffer.copyBytesFrom(new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
  return bytes.toString('utf8', 0, 3) === '\uFEFF' ? bytes.subarray(3) : bytes;
}

/** A GPU function, for use with any scheduler and place. It stays loaded until `close()`. */
export class Kernel<Params extends readonly Param[] = readonly Param[]>
  extends Described
  implements AsyncDisposable
{
  readonly name: string;
  readonly params: Params;
  /** @internal */
  readonly code: KernelCode;

  private constructor(code: KernelCode, params: Params) {
    super();
    this.name = code.name;
    this.params = params;
    this.code = code;
  }

  /** Compiles CUDA C++, and resolves once it is loaded on the open devices. `COMPILE_FAILED` carries the log. */
  static async compile<const Params extends readonly Param[]>(
    description: CompileOptions<Params>,
  ): Promise<Kernel<Params>> {
    checkOptions('Kernel.compile', description, ['source', 'name', 'params', 'options', 'headers']);
    const { params } = description;
    const source = { ...checkSource(description), name: checkText('name', description.name) };
    const code = new KernelCode(source.name, parseSignature(params), new ModuleCode(source));
    return new Kernel(await code.open(), params);
  }

  /** Loads compiled code. It runs at GPU places only. */
  static async load<const Params extends readonly Param[]>(
    description: LoadOptions<Params>,
  ): Promise<Kernel<Params>> {
    checkOptions('Kernel.load', description, ['image', 'name', 'params']);
    const { params } = description;
    const [name, signature] = [checkText('name', description.name), parseSignature(params)];
    const cubin = copyImage(description.image);
    const module = new ModuleCode({ cubin, ptx: cubin.toString('latin1'), loweredName: name });
    return new Kernel(await new KernelCode(name, signature, module).open(), params);
  }

  /** @internal */
  static of<Params extends readonly Param[]>(code: KernelCode, params: Params): Kernel<Params> {
    return new Kernel(code, params);
  }

  /** Loads the kernel at a place now. Otherwise its first task there waits for that. */
  async prepare(place: ExecPlace): Promise<void> {
    const context = contextOf("prepare's argument", place);
    this.code.checkOpen();
    await this.code.prepare(context);
  }

  /**
   * How many blocks of this size can run at once at the place. A cooperative launch there may have no more.
   */
  occupancy(place: GpuPlace, options: Pick<LaunchGeometry, 'block' | 'sharedBytes'>): number {
    const context = contextOf("occupancy's place", place);
    if (!context) throw invalid("occupancy's place", 'a GPU place', place);
    checkOptions('occupancy', options, ['block', 'sharedBytes']);
    const code = this.code.checkOpen();
    try {
      return occupancyOf(code, context, checkGeometry({ ...options, grid: 1 }, limitsOf(context.device)));
    } catch (error) {
      throw explained(`Cannot find the occupancy of ${code} at ${context}`, error);
    }
  }

  /** Refuses new launches, waits for the submitted ones, and unloads it. */
  close(): Promise<void> {
    return guarded(this.code.close(), waitForLaunchesOf(`the close() of ${this}`, this.code));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  override toString(): string {
    return this.code.toString();
  }
}
