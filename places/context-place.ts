import { addon, type ContextInfo } from '../native/binding.js';
import { ExecPlaceError, explained, hasCode } from '../native/errors.js';
import { guardClose, once, throwFirstFailure } from './closing.js';
import { DataPlace } from './data-place.js';
import { Described, show } from './describing.js';
import { checkDevice } from './devices.js';
import { checkName, distinctFrom } from './naming.js';
import { checkNames, describeLimits, encodeSizes, OwningPartition, splitContext } from './partition.js';
import type {
  BorrowOptions,
  GpuPlace,
  Partition,
  PlaceState,
  SplitLimits,
  SplitOptions,
  SplitSize,
} from './place.js';
import { StateCache } from './place-state.js';
import { StreamPool } from './stream-pool.js';
import {
  callSynchronously,
  checkBoolean,
  checkInteger,
  checkOptions,
  checkPriority,
  checkSynchronous,
  invalid,
  isHandle,
} from './validation.js';

type ShutdownStep = () => Promise<unknown>;

/** Every GPU place: a device's primary context, a green context, or a context that another library owns. */
export class ContextPlace extends Described implements GpuPlace {
  static readonly #byContextId = new Map<bigint, ContextPlace>();
  static readonly #byDevice = new Map<number, ContextPlace>();

  readonly kind: GpuPlace['kind'];
  readonly context: bigint;
  readonly device: number;
  readonly smCount: number;
  readonly dataPlace: DataPlace;

  readonly info: ContextInfo;
  readonly streams: StreamPool;
  /** The place whose loaded kernels this one uses: the device's for a green context, else itself. */
  readonly primary: ContextPlace;
  /** The place that it was split from. */
  readonly parent: ContextPlace | undefined;
  /** Run first at shutdown, to finish this place's work and close its partitions. */
  readonly drains = new Set<ShutdownStep>();
  /** Run after the drains, to free what was created in this context, such as loaded kernels. */
  readonly cleanups = new Set<ShutdownStep>();
  isOpen = true;

  /** Whether another library owns the context. */
  readonly #isForeign: boolean;
  /** Differs from that of every other open place. */
  readonly #description: string;
  readonly #nameFromSplit: string | undefined;
  #nameFromBorrow: string | undefined;
  #borrows = 0;
  /** `release()` does not say which borrow it returns, so every borrow's `owner` is kept alive until the last one. */
  readonly #owners = new Set<unknown>();
  readonly #states = new StateCache<this>(this, (subject, body) => this.enter(subject, body));
  #splitLimits: SplitLimits | undefined;

  private constructor(info: ContextInfo, isForeign: boolean, parent?: ContextPlace, name?: string) {
    super();
    this.parent = parent;
    this.kind = info.kind;
    this.context = info.address;
    this.device = info.device;
    this.smCount = info.smCount;
    this.dataPlace = DataPlace.device(info.device);
    this.info = info;
    this.streams = new StreamPool(info);
    this.primary = info.kind === 'green' ? ContextPlace.ofDevice(info.device) : this;
    this.#isForeign = isForeign;
    const taken = new Set(Array.from(ContextPlace.#byContextId.values(), (place) => place.#description));
    this.#description = distinctFrom(taken, describe(info));
    this.#nameFromSplit = name;
    ContextPlace.#byContextId.set(info.id, this);
    if (info.kind === 'device') ContextPlace.#byDevice.set(info.device, this);
  }

  static ofDevice(ordinal: number): ContextPlace {
    return (
      ContextPlace.#byDevice.get(ordinal) ??
      new ContextPlace(addon.primaryContext(checkDevice(ordinal)), false)
    );
  }

  static openDevices(): ContextPlace[] {
    return [...ContextPlace.#byDevice.values()];
  }

  static borrow(type: 'CUcontext' | 'CUgreenCtx', handle: unknown, options: BorrowOptions): ContextPlace {
    if (!isHandle(handle) || handle === 0n) {
      throw invalid(`A ${type}`, 'a non-null 64-bit handle, as a bigint', handle);
    }
    checkOptions('A borrow', options, ['device', 'owner', 'name']);
    const { device, owner } = options;
    if (device !== undefined) checkInteger('device', device, 0);
    const name = checkName('name', options.name);

    const info = type === 'CUcontext' ? addon.borrowContext(handle) : addon.borrowGreenContext(handle);
    const known = ContextPlace.#byContextId.get(info.id);
    const isOnWrongDevice = device !== undefined && device !== info.device;
    if (known || isOnWrongDevice) addon.drop([info.handle]);
    if (isOnWrongDevice) throw invalid('device', `${info.device}, where the ${type} is`, device);

    const place = known?.checkOpen() ?? new ContextPlace(info, info.kind !== 'device');
    place.#borrows++;
    place.#owners.add(owner);
    place.#nameFromBorrow ||= name;
    return place;
  }

  get splitLimits(): SplitLimits {
    if (!this.#splitLimits) {
      const queried = ContextPlace.#byDevice.get(this.device) ?? this.checkOpen();
      const minimum = addon.grantedSms(queried.info.handle, 1);
      const step = Math.max(addon.grantedSms(queried.info.handle, minimum + 1) - minimum, 1);
      this.#splitLimits = Object.freeze({ minimum, step });
    }
    return this.#splitLimits;
  }

  activate<Result>(body: () => Result): Result {
    checkSynchronous("activate's argument", body);
    return this.checkOpen().enter("activate's argument", body);
  }

  /** Like `activate`, but allowed while the place shuts down. `subject` names `body` in errors. */
  enter<Result>(subject: string, body: () => Result): Result {
    return callSynchronously(subject, () => addon.activate(this.info.handle, body));
  }

  /** Calls `step` once no C or Python task body has this green context current, and keeps them out until it settles. */
  async withLock<Result>(step: () => Result): Promise<Awaited<Result>> {
    if (this.kind !== 'green') return await step();
    const { handle, acquired } = addon.reserve(this.info.handle);
    try {
      await acquired;
      return await step();
    } finally {
      addon.drop([handle]);
    }
  }

  state<Value>(kind: PlaceState<Value, this>): Value {
    // A closing place still serves state: task bodies run while it drains, and one value's destroy() may need an
    // older value.
    if (!this.#states.isOpen && !this.#states.has(kind)) this.checkOpen();
    return this.#states.get(kind);
  }

  pickStream(options: { priority?: number | undefined } = {}): bigint {
    checkOptions('pickStream', options, ['priority']);
    return this.checkOpen().streams.pick(checkPriority(options.priority ?? 0));
  }

  async split<const Sizes extends readonly SplitSize[]>(
    sizes: Sizes,
    options: SplitOptions = {},
  ): Promise<Partition<Sizes>> {
    checkOptions('split', options, ['overlap', 'names']);
    const overlap = checkBoolean('overlap', options.overlap ?? false);
    const names = checkNames(options.names, sizes, this.smCount);
    this.checkOpen();

    // The drain is registered before the green contexts exist, so that a shutdown during the split waits for them.
    let partition: OwningPartition | undefined;
    const drain = (): Promise<unknown> => partition?.shutDown() ?? splitting.then(drain, unregister);
    const unregister = () => this.drains.delete(drain);
    const splitting = this.#createGreenPlaces(sizes, overlap, names).then((places) => {
      partition = new OwningPartition(places, unregister);
      return partition as Partition as Partition<Sizes>;
    });
    this.drains.add(drain);
    splitting.catch(unregister);
    return splitting;
  }

  async #createGreenPlaces(
    sizes: readonly SplitSize[],
    overlap: boolean,
    names: readonly (string | undefined)[],
  ): Promise<ContextPlace[]> {
    try {
      const contexts = await splitContext(this.info.handle, encodeSizes(sizes, this.smCount), overlap);
      return contexts.map((info, index) => new ContextPlace(info, false, this, names[index]));
    } catch (cause) {
      const error = explained(`Cannot split ${this} into ${show(sizes)}`, cause);
      if (hasCode(error, 'INVALID_ARGUMENT'))
        error.message += `. ${describeLimits(this.smCount, this.splitLimits)}`;
      throw error;
    }
  }

  release(): Promise<void> {
    return guardClose(`the release() of ${this}`, [this], this.#release());
  }

  async #release(): Promise<void> {
    if (!this.isOpen) return this.shutDown();
    if (this.#borrows === 0) {
      const remedy = this.kind === 'green' ? 'Close its partition instead' : 'A device place stays open';
      throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot release ${this}: it is not borrowed. ${remedy}`);
    }
    if (--this.#borrows > 0) return;
    if (this.#isForeign) return this.shutDown();
    this.#owners.clear();
    this.#nameFromBorrow = undefined;
  }

  readonly shutDown = once(async () => {
    this.isOpen = false;
    const drained = await Promise.allSettled([...this.drains].map((step) => step()));
    await this.streams.awaitPicked();
    const failure = await this.withLock(() => this.#states.destroyAll());
    await Promise.all([...this.cleanups].map((step) => step()));
    // The streams outlive the user's state, since a library's handle in it may refer to one of them.
    await this.streams.close();
    // A Worker that has ended may still have streams in this context.
    await addon.finishCleanups();
    await addon.dispose([this.info.handle]);
    ContextPlace.#byContextId.delete(this.info.id);
    this.#owners.clear();
    throwFirstFailure(drained);
    if (failure) throw failure;
  });

  checkOpen(): this {
    if (this.isOpen) return this;
    const how = this.#isForeign
      ? 'it was released. Once release() has resolved, its context may be borrowed again'
      : 'its partition was closed';
    throw new ExecPlaceError('CLOSED', `Cannot use ${this}: ${how}`);
  }

  /** Its name, as `quote` writes it, and what it is. */
  titled(quote: (name: string) => string): string {
    const name = this.#nameFromSplit || this.#nameFromBorrow;
    return name ? `${quote(name)} (${this.#description})` : this.#description;
  }

  override toString(): string {
    return this.titled(show);
  }
}

function describe({ kind, device, smCount }: ContextInfo): string {
  if (kind === 'device') return `device ${device}`;
  return `the ${kind === 'green' ? `green context of ${smCount} SMs` : 'borrowed context'} on device ${device}`;
}
