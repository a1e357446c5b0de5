// What users see of logical data.
import type { DataPlace } from '../../places/data-place.js';
import type { ArrayOf, ElementType } from './element-types.js';

export type AccessMode = 'read' | 'write' | 'readWrite';

/** How one task uses one piece of data. A token's has the `dtype` undefined. */
export interface Access<
  Type extends ElementType | undefined = ElementType | undefined,
  Mode extends AccessMode = AccessMode,
> {
  readonly dtype: Type;
  readonly mode: Mode;
}

/** Orders the tasks that access it, and holds no data. */
export interface Token extends Disposable {
  read(): Access<undefined, 'read'>;
  write(): Access<undefined, 'write'>;
  readWrite(): Access<undefined, 'readWrite'>;
  close(): void;
}

export interface GetOptions<Type extends ElementType> {
  /** Receives the elements, and must have exactly their number. */
  into?: ArrayOf[Type] | undefined;
  /** In elements, in row-major order. */
  offset?: number | undefined;
  length?: number | undefined;
}

/** A row-major array, of which the scheduler keeps copies wherever tasks need them. */
export interface Data<Type extends ElementType = ElementType> extends Disposable {
  readonly dtype: Type;
  readonly shape: readonly number[];

  /** `at` defaults to the data place of the task's execution place. */
  read(at?: DataPlace): Access<Type, 'read'>;
  /** Discards the old contents: the task starts from arbitrary bytes. */
  write(at?: DataPlace): Access<Type, 'write'>;
  readWrite(at?: DataPlace): Access<Type, 'readWrite'>;

  /** The contents at this point of the program. */
  get(options?: GetOptions<Type>): Promise<ArrayOf[Type]>;
  /** Replaces the contents at this point of the program. The array is copied before this returns. */
  set(values: ArrayOf[Type]): void;
  /** Frees the memory, once the tasks submitted so far have used it. */
  close(): void;
}

export interface TokenOptions {
  /** A task that never started, because an input had failed, leaves this as it was and does not poison it. */
  keepOnSkip?: boolean | undefined;
}
