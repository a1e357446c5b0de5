// Turns what the callback of a pipeline or a batcher returns into its result.
import { invalid } from '../../../places/validation.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import { TaskGroup } from '../../work/tasks/task-group.js';
import { DataHandle } from '../handles/handles.js';

/** Calls `get()` at once on data that is not behind a promise, so that no later item's task comes before the read. */
export function readBack(output: unknown): Promise<unknown> {
  const seen = new Map<object, Promise<unknown> | undefined>();

  /** Undefined if `value` holds nothing to read back, and so is its own result. */
  function resultOf(value: unknown): Promise<unknown> | undefined {
    if (typeof value !== 'object' || value === null) return undefined;
    // The placeholder is set first, so that a cyclic reference ends the recursion.
    if (!seen.has(value)) seen.set(value, undefined).set(value, resolve(value));
    return seen.get(value);
  }

  function resolve(value: object): Promise<unknown> | undefined {
    if (value instanceof DataHandle) return value.get();
    if (value instanceof Job || value instanceof TaskGroup) return value.done;
    if (value instanceof DataAccess)
      return Promise.reject(
        invalid("What a pipeline's callback returns", 'data, not an access to it', value),
      );
    if (isThenable(value)) return Promise.resolve(value).then(readBack);
    if (Array.isArray(value)) return withResults(value.entries(), () => value.slice());
    return isPlain(value) ? withResults(Object.entries(value), () => ({ ...value })) : undefined;
  }

  function withResults(members: Iterable<[PropertyKey, unknown]>, copy: () => object) {
    const results = new Map<PropertyKey, Promise<unknown>>();
    for (const [key, member] of members) {
      const result = resultOf(member);
      if (!result) continue;
      // A later member may throw, as a getter can, and then nothing would handle this promise's rejection.
      result.catch(() => {});
      results.set(key, result);
    }
    if (results.size === 0) return undefined;
    const container = copy();
    const entries = Array.from(results, async ([key, result]) => [key, await result]);
    return Promise.all(entries).then((all) => Object.assign(container, Object.fromEntries(all)));
  }

  return resultOf(output) ?? Promise.resolve(output);
}

export function isThenable(value: object): value is PromiseLike<unknown> {
  return 'then' in value && typeof value.then === 'function';
}

export function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}
