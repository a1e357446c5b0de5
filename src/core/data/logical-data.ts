import type { DataPlace } from '../../../places/data-place.js';
import { Described, show } from '../../../places/describing.js';
import { Coherence } from './coherence.js';
import type { Access, AccessMode, isAccess } from './data.js';
import type { Element, ElementType } from './element-types.js';
import type { Instance } from './instance.js';

/** A `__device__` or `__constant__` variable. */
export interface ModuleVariable {
  /** Stands for the module that defines it. */
  readonly module: object;
  readonly isConstant: boolean;
}

/** Another library's memory, or a variable's, which is the data's instance at that data place until the data is closed. */
export interface ExternalMemory {
  readonly instance: Instance;
  /** Nothing may write the data then. So the instance stays valid, and is never the target of a copy. */
  readonly isReadOnly: boolean;
  readonly variable: ModuleVariable | undefined;
  /** Called when the data's close has been planned. The block's fence then has the last work that uses the memory. */
  onClosed(): void;
}

/** What data knows of its `Tiling`. */
export interface Pieces {
  readonly whole: LogicalData;
  /** The pieces as of the latest planned split. */
  readonly planned: ReadonlySet<LogicalData>;
  /** Submits the splits that make pieces start and end with this view again, if a merge has removed those edges. */
  restoreEdgesOf(data: LogicalData): void;
  /** The pieces that a view or the whole covers, as of the latest call. It restores their edges first. */
  piecesOf(data: LogicalData): LogicalData[];
}

/** What planning may know of the pending jobs that use some data. */
export interface PendingUsers {
  readonly first: { readonly serial: number; readonly hasStarted: boolean } | undefined;
}

/**
 * Logical data, a token, or a view or piece of tiled data. Each stage of a task's way has its own fields, which only
 * that stage's module changes.
 */
export class LogicalData extends Described {
  /** Stands for the scheduler that made it. */
  readonly owner: object;
  /** Its number in messages. Hidden data, which the scheduler makes for itself, has 0. */
  readonly id: number;
  /** What the user calls it. Only the whole has one. */
  name: string | undefined = undefined;
  /** Undefined for a token. */
  readonly element: Element | undefined;
  /** The program gets only copies of it. */
  readonly shape: readonly number[];
  readonly bytes: number;
  readonly keepOnSkip: boolean;
  scope: { readonly data: Set<LogicalData> } | undefined = undefined;
  /** Only the whole has it. */
  external: ExternalMemory | undefined = undefined;

  // Set by tiling.ts: what the whole and all its parts share, and where this part starts, in bytes.
  tiling: Pieces | undefined = undefined;
  offset = 0;

  // Submission: the state as of the program's latest call.
  /** `owner`, if this is a single piece that is written and open. One comparison then validates an access. */
  usableBy: object | undefined = undefined;
  isClosed = false;

  /** Ordering: kept by order/dependencies.ts. */
  pendingUsers: PendingUsers | undefined = undefined;

  // Replay: kept by work/replay/segmenter.ts. They are no object of their own, since every launch would pay for the load.
  segmenter: object | undefined = undefined;
  lastBufferedUse = 0;
  lastBufferedWrite = 0;

  /** Fusion: kept by work/fusion/run-plan.ts. */
  numberInRun = 0;

  /** Planning: changed only through its methods. */
  readonly coherence: Readonly<Coherence> = new Coherence();

  constructor(
    owner: object,
    id: number,
    element: Element | undefined,
    shape: readonly number[],
    keepOnSkip: boolean,
  ) {
    super();
    this.owner = owner;
    this.id = id;
    this.element = element;
    this.shape = shape;
    this.bytes = element ? shape.reduce((product, extent) => product * extent, element.bytes) : 0;
    this.keepOnSkip = keepOnSkip;
    if (this.bytes === 0) this.markWritten();
  }

  /** The data that this is a part of, or else itself. The whole owns the memory. */
  get whole(): LogicalData {
    return this.tiling?.whole ?? this;
  }

  /** The pieces that it covers, as of the latest call. Data with no views is its own one piece. */
  get pieces(): LogicalData[] {
    return this.tiling?.piecesOf(this) ?? [this];
  }

  /** For a whole: its pieces as of the latest planned job. These have its contents and its users. */
  get plannedPieces(): LogicalData[] {
    return this.tiling ? [...this.tiling.planned] : [this];
  }

  /** The bytes from one index of its first axis to the next. */
  get rowBytes(): number {
    return this.bytes && this.bytes / (this.shape[0] ?? 1);
  }

  /** Where its adopted memory is, if it has any. */
  get adoptedPlace(): DataPlace | undefined {
    return this.whole.external?.instance.place;
  }

  /** The variable that this is, or is a part of. */
  get variable(): ModuleVariable | undefined {
    return this.whole.external?.variable;
  }

  get hasContents(): boolean {
    const { lastWritten, fill } = this.coherence;
    return this.bytes === 0 || lastWritten !== undefined || fill !== undefined;
  }

  adopt(external: ExternalMemory): void {
    this.external = external;
    this.coherence.attach(external.instance);
    this.coherence.commitCopy(external.instance, undefined);
    this.markWritten();
  }

  markWritten(): void {
    if (this.tiling === undefined) this.usableBy = this.owner;
    else for (const piece of this.pieces) piece.usableBy = this.owner;
  }

  markClosed(): void {
    if (this.tiling === undefined) this.usableBy = undefined;
    else for (const piece of this.pieces) piece.usableBy = undefined;
    this.isClosed = true;
    this.scope?.data.delete(this);
  }

  override toString(): string {
    const { whole, shape } = this;
    if (whole !== this) return describePart(this);
    const label = this.name ? `#${this.id} ${show(this.name)}` : `#${this.id}`;
    if (!this.element) return `token ${label}`;
    const name = this.id === 0 ? "a loop's scratch data" : `data ${label}`;
    return `${name} (${this.element.name}[${shape.join(', ')}])`;
  }
}

/** Names a view or a piece by the whole's rows if it is some of those, and otherwise by the whole's elements. */
function describePart({ whole, offset, bytes, shape, element }: LogicalData): string {
  const rangeIn = (unit: number) => `[${offset / unit}, ${(offset + bytes) / unit}) of ${whole}`;
  const hasSameRows = shape.length > 0 && `${shape.slice(1)}` === `${whole.shape.slice(1)}`;
  if (hasSameRows && offset % whole.rowBytes === 0) return `rows ${rangeIn(whole.rowBytes)}`;
  const elements = `elements ${rangeIn((element as Element).bytes)}`;
  return shape.length === 1 ? elements : `${elements} as [${shape.join(', ')}]`;
}

/** The object behind `Access`. */
export class DataAccess extends Described implements Access {
  declare readonly [isAccess]: true;
  readonly data: LogicalData;
  /** That of `data`. Having it here saves planning a load for every access. */
  readonly coherence: Readonly<Coherence>;
  readonly mode: AccessMode;
  readonly reads: boolean;
  readonly writes: boolean;
  /** Undefined stands for the data place of the task's execution place. */
  readonly at: DataPlace | undefined;
  /** The data's handle. A program may keep only the access, and the data must not be finalized then. */
  readonly handle: object | undefined;

  constructor(data: LogicalData, mode: AccessMode, at?: DataPlace, handle?: object) {
    super();
    this.handle = handle;
    this.data = data;
    this.coherence = data.coherence;
    this.mode = mode;
    this.reads = mode !== 'write';
    this.writes = mode !== 'read';
    this.at = at;
  }

  get dtype(): ElementType | undefined {
    return this.data.element?.name;
  }

  override toString(): string {
    return `${this.mode}() of ${this.data}`;
  }
}
