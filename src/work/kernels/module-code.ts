import {
  addon,
  type Compiled,
  type FunctionInfo,
  type Handle,
  type KernelSource,
} from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { once } from '../../../places/closing.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { limitsOf } from '../../../places/devices.js';
import { compileForDevice } from './compiler.js';

/** Gives the symbol of a kernel in an image, and throws if that kernel is not as it was declared. */
export type SymbolIn = (image: Compiled) => string;

/** What one context has of a module. */
interface Residence {
  library?: Handle<'library'>;
  /** By symbol. */
  readonly functions: Map<string, FunctionInfo>;
  readonly loading: Set<Promise<unknown>>;
  readonly unload: () => Promise<void>;
}

/**
 * One source or image, compiled for each architecture and loaded in each context that needs it. Its kernels and the data
 * of its variables hold it, and it is unloaded when the last holder lets go.
 */
export class ModuleCode {
  /** Undefined if it came compiled. */
  readonly source: KernelSource | undefined;
  readonly #given: Compiled | undefined;
  /** By compute capability. */
  readonly #images = new Map<number, Compiled>();
  /** Keyed by a place's `primary`, since green contexts use the libraries of their device's primary context. */
  readonly #residences = new Map<ContextPlace, Residence>();
  #holders = 0;

  constructor(input: KernelSource | Compiled) {
    if ('cubin' in input) this.#given = input;
    else this.source = input;
  }

  /** Returns the function that lets go. */
  hold(): () => Promise<void> {
    this.#holders++;
    return once(async () => {
      if (--this.#holders === 0)
        await Promise.all([...this.#residences.values()].map(({ unload }) => unload()));
    });
  }

  async imageFor(device: number): Promise<Compiled> {
    const { capability } = limitsOf(device);
    const image = this.#given ?? (await compileForDevice(this.source as KernelSource, capability));
    this.#images.set(capability, image);
    return image;
  }

  /** Finds a kernel's errors with no context. */
  async check(symbolIn: SymbolIn): Promise<void> {
    const image = await this.imageFor(0);
    const symbol = symbolIn(image);
    const library = addon.newLibrary(image.cubin);
    await addon.findKernel(library, symbol).finally(() => addon.dispose([library]));
  }

  async load(primary: ContextPlace, symbolIn: SymbolIn): Promise<FunctionInfo> {
    const residence = this.#residenceAt(primary);
    const loading = this.imageFor(primary.device).then(async (image) => {
      const symbol = symbolIn(image);
      const { functions } = residence;
      if (!functions.has(symbol)) {
        const loaded = await addon.loadFunction(
          this.#libraryOf(residence, image),
          symbol,
          primary.info.handle,
        );
        // Two kernels of one name may have been loading at once.
        if (functions.has(symbol)) addon.drop([loaded.handle]);
        else functions.set(symbol, loaded);
      }
      return functions.get(symbol) as FunctionInfo;
    });
    residence.loading.add(loading);
    return loading.finally(() => residence.loading.delete(loading));
  }

  /** `load` on this thread, only to learn of the function. */
  describeNow(primary: ContextPlace, symbolIn: SymbolIn): Omit<FunctionInfo, 'handle'> {
    const image = this.compiledFor(primary);
    const library = this.#libraryOf(this.#residenceAt(primary), image);
    const { handle, ...info } = addon.loadFunctionNow(library, symbolIn(image), primary.info.handle);
    addon.drop([handle]);
    return info;
  }

  /** The address of the context's copy of a variable, and the library that owns it. */
  locate(primary: ContextPlace, symbol: string): { address: number; library: Handle<'library'> } {
    const image = this.compiledFor(primary);
    const library = this.#libraryOf(this.#residenceAt(primary), image);
    return { address: addon.findVariable(library, symbol, primary.info.handle), library };
  }

  /** `imageFor`, for a call that cannot wait. */
  compiledFor({ device }: ContextPlace): Compiled {
    const image = this.#given ?? this.#images.get(limitsOf(device).capability);
    if (image) return image;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      'it is not compiled for that GPU. First await kernel.prepare(place)',
    );
  }

  #libraryOf(residence: Residence, { cubin }: Compiled): Handle<'library'> {
    residence.library ??= addon.newLibrary(cubin);
    return residence.library;
  }

  #residenceAt(primary: ContextPlace): Residence {
    const known = this.#residences.get(primary);
    if (known) return known;
    const residence: Residence = {
      functions: new Map(),
      loading: new Set(),
      unload: once(async () => {
        await Promise.allSettled(residence.loading);
        const { functions, library } = residence;
        if (library)
          await addon.dispose([...Array.from(functions.values(), ({ handle }) => handle), library]);
        this.#residences.delete(primary);
        primary.cleanups.delete(residence.unload);
      }),
    };
    primary.cleanups.add(residence.unload);
    this.#residences.set(primary, residence);
    return residence;
  }
}
