import { DataFinalizer } from '../../core/data/data-finalizer.js';
import type { Element } from '../../core/data/element-types.js';
import { LogicalData } from '../../core/data/logical-data.js';
import type { Admission } from '../submission/admission.js';

/** Makes and closes one scheduler's logical data. It is that data's `owner`. */
export class DataRegistry {
  readonly #admission: Admission;
  readonly #finalizer = new DataFinalizer((data) => this.close(data));
  #latestId = 0;

  constructor(admission: Admission) {
    this.#admission = admission;
  }

  get latestId(): number {
    return this.#latestId;
  }

  create(element: Element | undefined, shape: readonly number[], keepOnSkip: boolean): LogicalData {
    return new LogicalData(this, ++this.#latestId, element, shape, keepOnSkip);
  }

  /**
   * Data for the scheduler's own use. It takes no id, so the numbers of the program's data stay as they are. It counts as
   * written from the start, so that its reader can be checked before its writer is submitted.
   */
  createHidden(element: Element, length: number): LogicalData {
    const data = new LogicalData(this, 0, element, [length], false);
    data.markWritten();
    return data;
  }

  /** Closes the data if the program drops its handle without doing so. */
  closeWith(handle: object, data: LogicalData): void {
    this.#finalizer.add(handle, data);
  }

  close(data: LogicalData): void {
    if (data.isClosed) return;
    this.#admission.sink.close(data);
    data.markClosed();
    // Hidden data has no handle.
    if (data.id > 0) this.#finalizer.remove(data);
  }
}
