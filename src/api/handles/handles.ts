// The objects behind `Data`, its views and `Token`. They validate, and turn calls into jobs.

import { ExecPlaceError } from '../../../native/errors.js';
import { DataPlace } from '../../../places/data-place.js';
import { Described } from '../../../places/describing.js';
import { checkInteger, checkOptions, invalid } from '../../../places/validation.js';
import type { AccessMode, GetOptions, SetOptions } from '../../core/data/data.js';
import type { Element, ElementArray, ElementType } from '../../core/data/element-types.js';
import { DataAccess, type LogicalData } from '../../core/data/logical-data.js';
import { ReductionAccess } from '../../core/data/reduction.js';
import { checkUsable, checkWritable } from '../../core/data/usability.js';
import { Job } from '../../core/job.js';
import { awaiting, orRejection } from '../../core/order/await-guard.js';
import { Get, type GetParts, newTarget } from '../../work/tasks/get.js';
import { isLargeSet, jobToSet, type SetParts } from '../../work/tasks/set.js';
import { together } from '../../work/tasks/task-group.js';
import type { DataRegistry } from './registry.js';
import { checkNewShape, edgesOfRows, edgesOfTiles } from './shapes.js';
import { partsOf, type TileServices, viewAt } from './tiles.js';

export interface HandleServices extends TileServices {
  readonly core: TileServices['core'] & GetParts & SetParts;
  readonly registry: DataRegistry;
}

export class TokenHandle extends Described {
  protected readonly services: HandleServices;
  protected readonly logical: LogicalData;
  // The usual accesses are made once, so that submitting a task allocates none.
  #read: DataAccess | undefined;
  #write: DataAccess | undefined;
  #readWrite: DataAccess | undefined;

  constructor(services: HandleServices, logical: LogicalData) {
    super();
    this.services = services;
    this.logical = logical;
    if (logical.bytes > 0 && logical === logical.whole) services.registry.closeWith(this, logical);
  }

  belongingTo(scope: LogicalData['scope']): this {
    this.logical.scope = scope;
    scope?.data.add(this.logical);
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
    if (mode !== 'read') checkWritable(this.logical);
    return new DataAccess(this.logical, mode, at, this);
  }

  close(): void {
    this.services.registry.close(this.logical);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  override toString(): string {
    return this.logical.toString();
  }
}

export class DataHandle extends TokenHandle {
  readonly #element: Element;
  #shape: readonly number[] | undefined;

  constructor(services: HandleServices, logical: LogicalData, element: Element) {
    super(services, logical);
    this.#element = element;
  }

  get dtype(): ElementType {
    return this.#element.name;
  }

  get shape(): readonly number[] {
    this.#shape ??= Object.freeze([...this.logical.shape]);
    return this.#shape;
  }

  reduce(operator: unknown): ReductionAccess {
    return new ReductionAccess(this.write(), operator);
  }

  tiles(parts: unknown): DataHandle[] {
    return this.#rowsBetween(edgesOfTiles(this.logical, parts));
  }

  rows(start: unknown, end: unknown): DataHandle {
    return this.#rowsBetween(edgesOfRows(this.logical, start, end))[0] as DataHandle;
  }

  #rowsBetween(edges: readonly number[]): DataHandle[] {
    this.#checkOpen();
    return partsOf(this.services, this.logical, edges).map((part) => this.#handleOf(part));
  }

  reshape(shape: unknown): DataHandle {
    const extents = checkNewShape(this.logical, shape);
    this.#checkOpen();
    return this.#handleOf(viewAt(this.services, this.logical, 0, extents));
  }

  #handleOf(view: LogicalData): DataHandle {
    return new ViewHandle(this.services, view, this.#element, this instanceof ViewHandle ? this.whole : this);
  }

  get(options: GetOptions<ElementType> = {}): Promise<ElementArray> {
    this.services.admission.sink.checkRunsNow(`the get() of ${this}`, 'Call it after graph.launch()');
    return orRejection(() => this.#get(options));
  }

  #get(options: GetOptions<ElementType>): Promise<ElementArray> {
    checkOptions('get', options, ['into', 'offset', 'length']);
    const count = this.logical.bytes / this.#element.bytes;
    const offset = checkInteger(`The offset into ${this}`, options.offset ?? 0, 0, count);
    const length = checkInteger(
      `The length to get of ${this}`,
      options.length ?? count - offset,
      0,
      count - offset,
    );
    const { into } = options;
    if (into !== undefined && !(this.#element.holds(into) && into.length === length))
      throw this.#wrongArray('into', length, into);
    this.#checkOpen();
    const ranges = this.#rangesOf(offset, length);
    for (const { piece } of ranges) checkUsable(piece, true);

    const target = into ?? this.#allocate(length);
    const jobs = ranges.map(({ piece, start, from, to }) => {
      const part = to - from === length ? target : target.subarray(from, to);
      const get = new Get(this.services.core, piece, start * this.#element.bytes, part, into === undefined);
      return new Job(get, [new DataAccess(piece, 'read', undefined, this)]);
    });
    return awaiting({ what: jobs[0] ?? '', jobs }, async () => {
      const { done } = together(jobs);
      for (const job of jobs) this.services.admission.sink.submit(job);
      await done;
      return target;
    });
  }

  /** Each piece that has some of these elements. They begin at `start` in the piece, and go to `[from, to)` of the result. */
  #rangesOf(offset: number, length: number) {
    const { logical } = this;
    if (!logical.tiling) return [{ piece: logical, start: offset, from: 0, to: length }];
    return logical.pieces.flatMap((piece) => {
      const first = (piece.offset - logical.offset) / this.#element.bytes - offset;
      const [from, to] = [Math.max(first, 0), Math.min(first + piece.bytes / this.#element.bytes, length)];
      return from < to ? { piece, start: from - first, from, to } : [];
    });
  }

  set(values: unknown, options: SetOptions = {}): void {
    const { logical, services } = this;
    const { core, admission } = services;
    const element = this.#element;
    checkOptions('set', options, ['offset']);
    const { offset } = options;
    const array = this.#checkValues(values, offset);
    this.#checkOpen();
    checkWritable(logical);
    const isPart = array.byteLength < logical.bytes;
    const data = isPart
      ? viewAt(services, logical, (offset as number) * element.bytes, [array.length])
      : logical;
    const target = admission.sink.targetFor(data, this);
    const job = jobToSet(core, data, target, array);
    target.markWritten();
    // In a recording the target is the graph's constant, which gets its contents now.
    admission.live.submit(job);
    if (isLargeSet(core, data)) core.sequencer.flush();
  }

  /** Gives them as the data's own kind of array. Without an offset, there must be one for each element. */
  #checkValues(values: unknown, offset: number | undefined): ElementArray {
    const element = this.#element;
    const count = this.logical.bytes / element.bytes;
    const array = element.convert(values);
    if (offset === undefined) {
      if (array?.length === count) return array;
      throw this.#wrongArray("set's argument", count, values);
    }
    const room = count - checkInteger(`The offset into ${this}`, offset, 0, count);
    if (array && array.length <= room) return array;
    throw this.#wrongArray(`set's argument at offset ${offset}`, `at most ${room}`, values);
  }

  #wrongArray(subject: string, length: number | string, array: unknown): ExecPlaceError {
    return invalid(`For ${this}, ${subject}`, `${this.#element.array.name}(${length})`, array);
  }

  #checkOpen(): void {
    this.services.admission.checkOpen();
    checkUsable(this.logical, false);
  }

  #allocate(length: number): ElementArray {
    try {
      return newTarget(this.#element, length);
    } catch (cause) {
      const remedy = 'Get it in parts, with offset and length';
      throw new ExecPlaceError('OUT_OF_MEMORY', `Cannot make an array for ${this}. ${remedy}`, { cause });
    }
  }
}

class ViewHandle extends DataHandle {
  /** Kept so that the data is not finalized while one of its views is in use. */
  readonly whole: DataHandle;

  constructor(services: HandleServices, logical: LogicalData, element: Element, whole: DataHandle) {
    super(services, logical, element);
    this.whole = whole;
  }

  override close(): void {
    throw new ExecPlaceError('INVALID_ARGUMENT', `Cannot close ${this}: a view owns nothing. Close its data`);
  }
}
