// The objects behind `Data`, `Tile` and `Token`. They validate, and turn calls into jobs.

import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described } from '../../../places/describing.js';
import { checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import type { AccessMode, GetOptions } from '../../core/data/data.js';
import type { Element, ElementArray, ElementType } from '../../core/data/element-types.js';
import { DataAccess, type DataState } from '../../core/data/logical-data.js';
import { ReductionAccess } from '../../core/data/reduction.js';
import { checkUsable } from '../../core/data/usability.js';
import { Job } from '../../core/job.js';
import { checkMayAwait } from '../../core/order/deadlock.js';
import { Get } from '../../work/tasks/get.js';
import { submitSet } from '../../work/tasks/set.js';
import { together } from '../../work/tasks/task-group.js';
import type { Runtime } from '../runtime.js';
import { edgesFor, partsOf } from './tiles.js';

export class TokenHandle extends Described {
  protected readonly runtime: Runtime;
  protected readonly state: DataState;
  // The usual accesses are made once, so that submitting a task allocates none.
  #read: DataAccess | undefined;
  #write: DataAccess | undefined;
  #readWrite: DataAccess | undefined;

  constructor(runtime: Runtime, state: DataState) {
    super();
    this.runtime = runtime;
    this.state = state;
    if (state.bytes > 0 && state === state.whole) runtime.safetyNet.add(this, state);
  }

  belongingTo(scope: DataState['scope']): this {
    this.state.scope = scope;
    scope?.data.add(this.state);
    return this;
  }

  read(at?: DataPlace): DataAccess {
    if (at !== undefined) return this.#access('read', at);
    this.#read ??= this.#access('read');
    return this.#read;
  }

  write(at?: DataPlace): DataAccess {
    if (at !== undefined) return this.#access('write', at);
    this.#write ??= this.#access('write');
    return this.#write;
  }

  readWrite(at?: DataPlace): DataAccess {
    if (at !== undefined) return this.#access('readWrite', at);
    this.#readWrite ??= this.#access('readWrite');
    return this.#readWrite;
  }

  #access(mode: AccessMode, at?: DataPlace): DataAccess {
    if (at !== undefined && !(at instanceof DataPlace))
      throw invalid(`The argument of ${mode}()`, 'a DataPlace', at);
    return new DataAccess(this.state, mode, at, this);
  }

  close(): void {
    this.runtime.closeData(this.state);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  override toString(): string {
    return this.state.toString();
  }
}

export class DataHandle extends TokenHandle {
  readonly #element: Element;

  constructor(runtime: Runtime, state: DataState, element: Element) {
    super(runtime, state);
    this.#element = element;
  }

  get dtype(): ElementType {
    return this.#element.name;
  }

  get shape(): readonly number[] {
    return this.state.shape;
  }

  reduce(operator: unknown): ReductionAccess {
    return new ReductionAccess(this.write(), operator);
  }

  tiles(parts: unknown): DataHandle[] {
    const { runtime, state } = this;
    const edges = edgesFor(state, parts);
    runtime.checkOpen();
    checkUsable(state, false);
    return partsOf(runtime, state, edges).map((part) => new TileHandle(runtime, part, this.#element, this));
  }

  get(options: GetOptions<ElementType> = {}): Promise<ElementArray> {
    this.runtime.recording?.refuse(`the get() of ${this}`, 'Call it after graph.launch()');
    return this.#get(options);
  }

  async #get(options: GetOptions<ElementType>): Promise<ElementArray> {
    checkOptions('get', options, ['into', 'offset', 'length']);
    const count = this.state.bytes / this.#element.bytes;
    const offset = checkInteger(`The offset into ${this}`, options.offset ?? 0, 0, count);
    const length = checkInteger(
      `The length to get of ${this}`,
      options.length ?? count - offset,
      0,
      count - offset,
    );
    const { into } = options;
    if (into !== undefined) this.#checkArray('into', into, length);
    this.runtime.checkOpen();
    const ranges = this.#rangesOf(offset, length);
    checkUsable(this.state, false);
    for (const { piece } of ranges) checkUsable(piece, true);

    const target = into ?? this.#allocate(length);
    const jobs = ranges.map(({ piece, start, from, to }) => {
      const part = to - from === length ? target : target.subarray(from, to);
      const get = new Get(this.runtime, piece, start * this.#element.bytes, part, into === undefined);
      return new Job(get, [new DataAccess(piece, 'read', undefined, this)]);
    });
    if (jobs[0]) checkMayAwait(jobs[0], jobs);
    const { done } = together(jobs);
    for (const job of jobs) this.runtime.sequencer.submit(job);
    await done;
    return target;
  }

  /** The pieces that have some of these elements: where those start in the piece, and their place in the result. */
  #rangesOf(offset: number, length: number) {
    const { state } = this;
    if (!state.tiling) return [{ piece: state, start: offset, from: 0, to: length }];
    return state.pieces.flatMap((piece) => {
      const first = (piece.offset - state.offset) / this.#element.bytes - offset;
      const [from, to] = [Math.max(first, 0), Math.min(first + piece.bytes / this.#element.bytes, length)];
      return from < to ? { piece, start: from - first, from, to } : [];
    });
  }

  set(values: ElementArray): void {
    const { runtime, state } = this;
    this.#checkArray("set's argument", values, state.bytes / this.#element.bytes);
    runtime.checkOpen();
    checkUsable(state, false);
    submitSet(runtime, state, runtime.recording?.constantFor(state, this) ?? state, values);
  }

  #checkArray(subject: string, array: unknown, length: number): void {
    if (this.#element.holds(array) && array.length === length) return;
    throw invalid(`For ${this}, ${subject}`, `${this.#element.array.name}(${length})`, array);
  }

  #allocate(length: number): ElementArray {
    try {
      return new this.#element.array(length);
    } catch (cause) {
      const remedy = 'Get it in parts, with offset and length';
      throw new ExecPlaceError('OUT_OF_MEMORY', `Cannot make an array for ${this}. ${remedy}`, { cause });
    }
  }
}

class TileHandle extends DataHandle {
  /** Which must not be taken for garbage while a tile of it is in use. */
  readonly parent: DataHandle;

  constructor(runtime: Runtime, state: DataState, element: Element, parent: DataHandle) {
    super(runtime, state, element);
    this.parent = parent;
  }

  override close(): void {
    throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot close ${this}: a tile owns nothing. Close its data`);
  }
}
