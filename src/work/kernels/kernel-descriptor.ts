import type { FunctionInfo, Handle } from '../../../native/binding.js';
import type { CommandWriter, Geometry } from '../../../native/commands.js';
import { hasCode } from '../../../native/errors.js';
import type { KernelLaunch } from '../../core/launch.js';
import type { Tenant } from '../../device/streams/place-runtime.js';
import { mixIn } from '../../support/hash.js';
import { writeArguments } from './arguments.js';
import type { KernelCode } from './code.js';
import { checkFits, isEmpty } from './geometry.js';

/** A launch with longer arguments is not replayed. Few kernels have more, and all of a graph's must fit one command. */
const MOST_REPLAYED_WORDS = 1024;

/** These fill an H100 16 times, which takes over 10 µs. */
const LONG_THREADS = 2 ** 22;

/** The launch descriptor of one kernel, with one geometry, at one tenant. */
export class KernelDescriptor implements KernelLaunch {
  readonly kind = 'kernel';
  readonly name: string;
  readonly tenant: Tenant;
  readonly priority: number;
  readonly kernel: KernelCode;
  readonly geometry: Geometry;
  readonly fingerprint: number;
  readonly tasks: number;
  readonly isLong: boolean;
  readonly argumentWords: number;
  readonly #isEmpty: boolean;
  #loaded: FunctionInfo | undefined;
  #isReplayable = false;

  /** Throws if the kernel is loaded already, and does not allow the geometry. */
  constructor(
    name: string,
    tenant: Tenant,
    priority: number,
    kernel: KernelCode,
    geometry: Geometry,
    tasks = 1,
  ) {
    const { gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes } = geometry;
    const traits = [
      tenant.placeRuntime.id,
      priority,
      Number(tenant.isPreemptible),
      gridX,
      gridY,
      gridZ,
      blockX,
      blockY,
      blockZ,
      sharedBytes,
    ];
    this.name = name;
    this.tenant = tenant;
    this.priority = priority;
    this.kernel = kernel;
    this.geometry = geometry;
    this.fingerprint = traits.reduce(mixIn, mixIn(0, kernel.id));
    this.tasks = tasks;
    this.isLong = gridX * gridY * gridZ * blockX * blockY * blockZ >= LONG_THREADS;
    this.argumentWords = kernel.signature.words;
    this.#isEmpty = isEmpty(geometry);
    this.#findLoaded();
  }

  get function(): Handle<'function'> | undefined {
    return this.kernel.functionAt(this.tenant.place)?.handle;
  }

  get isReplayable(): boolean {
    if (this.#loaded !== undefined) return this.#isReplayable;
    try {
      return this.#findLoaded() && this.#isReplayable;
    } catch (error) {
      // The task reports a geometry that its kernel does not allow, when it is planned by itself.
      if (hasCode(error, 'INVALID_ARGUMENT')) return false;
      throw error;
    }
  }

  load(): Promise<unknown> | undefined {
    if (this.#loaded !== undefined || this.#findLoaded()) return undefined;
    return this.kernel.loadAllAt(this.tenant.place);
  }

  encode(args: readonly unknown[], commands: CommandWriter): void {
    if (this.#isEmpty) {
      commands.nothing();
      return;
    }
    const start = commands.launch(
      (this.#loaded as FunctionInfo).address,
      this.geometry,
      this.kernel.signature,
    );
    this.encodeArguments(args, commands.words, start);
  }

  encodeArguments(args: readonly unknown[], words: Int32Array, start: number): void {
    writeArguments(this.kernel.signature, args, this.tenant.dataPlace, words, start);
  }

  /** Throws if the loaded kernel does not allow the geometry. */
  #findLoaded(): boolean {
    const loaded = this.kernel.functionAt(this.tenant.place);
    if (!loaded) return false;
    checkFits(this.geometry, loaded);
    this.#loaded = loaded;
    this.#isReplayable = !this.#isEmpty && this.argumentWords <= MOST_REPLAYED_WORDS;
    return true;
  }
}
