import { ExecPlaceError } from '../native/errors.js';
import { messageOf } from './describing.js';
import type { GpuPlace, HostPlace, PlaceState } from './place.js';
import { checkSynchronous, invalid } from './validation.js';

type Enter = <Result>(subject: string, body: () => Result) => Result;

/** The values behind one place's `state()`. Each is created when it is first asked for. */
export class StateCache<Place extends HostPlace | GpuPlace> {
  readonly #place: Place;
  readonly #enter: Enter;
  readonly #values = new Map<PlaceState<unknown, Place>, unknown>();
  #isDestroyed = false;

  constructor(place: Place, enter: Enter) {
    this.#place = place;
    this.#enter = enter;
  }

  /** False from the start of `destroyAll`, after which no value may be created. */
  get isOpen(): boolean {
    return !this.#isDestroyed;
  }

  has(kind: PlaceState<unknown, Place>): boolean {
    return this.#values.has(kind);
  }

  get<Value>(kind: PlaceState<Value, Place>): Value {
    if (!this.#values.has(kind)) {
      if (typeof kind !== 'object' || kind === null)
        throw invalid("state's argument", 'an object with create() and, optionally, destroy()', kind);
      checkSynchronous('create', kind.create);
      if (kind.destroy !== undefined) checkSynchronous('destroy', kind.destroy);
      this.#values.set(
        kind,
        this.#enter('create', () => kind.create(this.#place)),
      );
    }
    return this.#values.get(kind) as Value;
  }

  /** Destroys the values, newest first, since a value may be built on older ones. Returns the first failure. */
  destroyAll(): ExecPlaceError | undefined {
    this.#isDestroyed = true;
    let failure: ExecPlaceError | undefined;
    for (const [kind, value] of [...this.#values].reverse()) {
      try {
        if (kind.destroy) this.#enter('destroy', () => kind.destroy?.(value, this.#place));
      } catch (cause) {
        const message = `Some state of ${this.#place} failed in destroy(): ${messageOf(cause)}`;
        failure ??= new ExecPlaceError('TASK_FAILED', message, { cause });
      }
      this.#values.delete(kind);
    }
    return failure;
  }
}
