// What users see of logical data.
import type { DataPlace } from '../../../places/data-place.js';
import type { ArrayOf, ElementType, FloatsFor, ScalarOf } from './element-types.js';

export type AccessMode = 'read' | 'write' | 'readWrite';

/** Only data and tokens make accesses. */
export declare const isAccess: unique symbol;

/** How one task uses one piece of data. A token's has the `dtype` undefined. */
export interface Access<
  Type extends ElementType | undefined = ElementType | undefined,
  Mode extends AccessMode = AccessMode,
> {
  readonly [isAccess]: true;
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

export interface SetOptions {
  /**
   * The first element to replace, in row-major order. With an offset, the array may be shorter than the data,
   * and the other elements keep their values.
   */
  offset?: number | undefined;
}

/** How a reduction combines two values. A custom `combine` is a C++ expression in `a` and `b`. */
export type Operator<Type extends ElementType = ElementType> =
  'sum' | 'min' | 'max' | { readonly combine: string; readonly identity: ScalarOf<Type> };

/** An access for `parallelFor`. */
export interface Reduction<Type extends ElementType = ElementType> {
  readonly [isAccess]: true;
  readonly dtype: Type;
  readonly mode: 'reduce';
}

/** Logical data, or a view of some of it. Tasks are ordered only where their bytes overlap. */
export interface Tile<Type extends ElementType = ElementType> {
  readonly dtype: Type;
  readonly shape: readonly number[];

  /** `at` defaults to the data place of the task's execution place. */
  read(at?: DataPlace): Access<Type, 'read'>;
  /** Discards the old contents: the task starts from arbitrary bytes. */
  write(at?: DataPlace): Access<Type, 'write'>;
  readWrite(at?: DataPlace): Access<Type, 'readWrite'>;
  /** For one element. In a loop's body its name is an accumulator, and the result replaces the contents. */
  reduce(operator: Operator<Type>): Reduction<Type>;

  /** Splits the first axis into that many nearly equal parts, or into parts with these numbers of rows. */
  tiles(parts: number | readonly number[]): Tile<Type>[];
  /** A view of the first axis, from `start` up to but not including `end`. */
  rows(start: number, end: number): Tile<Type>;
  /** A view of the same elements, in the same order, with another shape. */
  reshape(shape: readonly number[]): Tile<Type>;

  /** The contents at this point of the program. */
  get(options?: GetOptions<Type>): Promise<ArrayOf[Type]>;
  /** Replaces the contents at this point of the program. The array is copied before this returns. */
  set(values: ArrayOf[Type] | FloatsFor<Type>, options?: SetOptions): void;
}

/** A row-major array, of which the scheduler keeps copies wherever tasks need them. */
export interface Data<Type extends ElementType = ElementType> extends Tile<Type>, Disposable {
  /** Frees the memory, its views' too, once the tasks submitted so far have used it. */
  close(): void;
}

declare const isOfVariable: unique symbol;

/**
 * An access to a module's variable. Pass it to `launch` after the kernel's arguments, to say that the kernel
 * uses the variable.
 */
export interface VariableAccess<Type extends ElementType = ElementType, Mode extends AccessMode = AccessMode>
  extends Access<Type, Mode> {
  readonly [isOfVariable]: true;
}

/** A module's variable, or a view of some of it. */
export interface VariableTile<Type extends ElementType = ElementType> extends Tile<Type> {
  read(at?: DataPlace): VariableAccess<Type, 'read'>;
  write(at?: DataPlace): VariableAccess<Type, 'write'>;
  readWrite(at?: DataPlace): VariableAccess<Type, 'readWrite'>;
  tiles(parts: number | readonly number[]): VariableTile<Type>[];
  rows(start: number, end: number): VariableTile<Type>;
  reshape(shape: readonly number[]): VariableTile<Type>;
}

/** Logical data that stands for a module's `__device__` or `__constant__` variable. */
export interface Variable<Type extends ElementType = ElementType> extends VariableTile<Type>, Disposable {
  /** Closes the data, and leaves its final contents in the module's variable. */
  close(): void;
}

export interface TokenOptions {
  /** What errors and traces call the data or token, beside its number. */
  name?: string | undefined;
  /** A task that never started, because it was aborted or an input had failed, leaves this as it was and does not poison it. */
  keepOnSkip?: boolean | undefined;
}
