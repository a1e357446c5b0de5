// What users see of sharing memory and streams with other libraries.
import type { TokenOptions } from '../../core/data/data.js';
import type { ElementType } from '../../core/data/element-types.js';
import type { DeviceView } from '../../work/tasks/task.js';

/** Another library's array. A `DeviceView` or a `Loan` fits too. */
export interface ForeignArray<Type extends ElementType = ElementType> extends TokenOptions {
  pointer: bigint;
  dtype: Type;
  shape: readonly number[];
  /** In elements. They are only checked: data is row-major and has no gaps. */
  strides?: readonly number[] | undefined;
  /** Only checked, too. */
  byteLength?: number | undefined;
  /** The `CUstream` whose work so far produces the contents. Without one, they must be there already. */
  stream?: bigint | undefined;
  /** Kept alive for as long as the memory is in use. */
  owner?: unknown;
}

export interface StreamOptions {
  /** Whose default streams the handles 0, 1 and 2 name. Defaults to 0. */
  device?: number | undefined;
}

export interface LendOptions {
  /** The `CUstream` on which the borrower uses the memory. Without one, it may do so anywhere. */
  stream?: bigint | undefined;
}

/** Data in another library's hands. Tasks that conflict with its access are held until it is closed. */
export interface Loan<Type extends ElementType = ElementType> extends DeviceView<Type>, Disposable {
  /** Gives it back. Later tasks wait for what its stream has now; without a stream, the borrower must be done. */
  close(): void;
}
