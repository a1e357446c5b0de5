// What users see of execution places and partitions.
import type { DataPlace } from './data-place.js';

/** A number of SMs, or those that the other sizes leave. */
export type SplitSize = number | 'rest';

export interface SplitOptions {
  /** Split even while another partition of this place is open. The two may then share SMs. */
  overlap?: boolean | undefined;
  /** What errors and traces call the places: one name for each size. */
  names?: readonly string[] | undefined;
}

/** The driver raises a size to `minimum`, and rounds it up to a multiple of `step`. */
export interface SplitLimits {
  readonly minimum: number;
  readonly step: number;
}

export interface BorrowOptions {
  /** The device that the context must be on. */
  device?: number | undefined;
  /** Kept alive until the borrow is returned. */
  owner?: unknown;
  /** What errors and traces call the place while it is borrowed, unless it has a name already. */
  name?: string | undefined;
}

/** How to create and destroy a per-place value, such as a cuBLAS handle. This object is the value's key. */
export interface PlaceState<Value, Where = GpuPlace> {
  /** Called with the place active, at most once unless it throws. */
  create(place: Where): Value;
  /** Called with the place active, when the place closes and its work is over. */
  destroy?(value: Value, place: Where): void;
}

interface Place {
  /** Where its tasks use their data, unless an access says otherwise. */
  readonly dataPlace: DataPlace;

  /** Calls a synchronous function with the place's context current, and then restores the caller's. */
  activate<Result>(body: () => Result): Result;

  /** The next `CUstream` of the place's pool, in turn. The place owns it. */
  pickStream(options?: { priority?: number | undefined }): bigint;

  /** The place's own value of this kind, which the first call makes. */
  state<Value>(kind: PlaceState<Value, this>): Value;

  /** Divides the place's SMs among disjoint green contexts. */
  split<const Sizes extends readonly SplitSize[]>(
    sizes: Sizes,
    options?: SplitOptions,
  ): Promise<Partition<Sizes>>;

  /**
   * Returns one borrow. At another library's context, the last one drains the place and drops what execplace
   * made there, so that the owner may destroy it.
   */
  release(): Promise<void>;
}

/** The CPU. It has no streams and cannot be split. */
export interface HostPlace extends Place {
  readonly kind: 'host';
  readonly context: undefined;
  readonly device: undefined;
  readonly smCount: undefined;
  readonly splitLimits: undefined;
}

/** One CUDA context. */
export interface GpuPlace extends Place {
  /** A primary context, a green context (ours or borrowed), or any other borrowed context. */
  readonly kind: 'device' | 'green' | 'context';
  /** The `CUcontext`; of a green context, the converted one. */
  readonly context: bigint;
  readonly device: number;
  /** What the driver granted, which may be more than was asked for. */
  readonly smCount: number;
  readonly splitLimits: SplitLimits;
}

/** Owns the green contexts of one split. */
export interface Partition<Sizes extends readonly SplitSize[] = readonly SplitSize[]>
  extends AsyncDisposable {
  /** One place for each size, in the same order. */
  readonly places: { readonly [Index in keyof Sizes]: GpuPlace };

  /** Refuses new tasks, drains the submitted ones and closes nested partitions. Data survives. */
  close(): Promise<void>;
}
