// Turns what a callback returns into its item's result.
import { invalid } from '../../../places/validation.js';
import { DataAccess } from '../../core/data/logical-data.js';
import { Job } from '../../core/job.js';
import { TaskGroup } from '../../work/tasks/task-group.js';
import { DataHandle } from '../handles/handles.js';

/** Data that is at hand is read before this returns, so that no later item's task comes between. */
export function readBack(output: unknown): Promise<unknown> {
  const seen = new Map<object, Promise<unknown> | undefined>();

  /** Undefined for a value that stays as it is. */
  function resultOf(value: unknown): Promise<unknown> | undefined {
    if (typeof value !== 'object' || value === null) return undefined;
    // The first entry ends a cycle.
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
      // A later member may throw, as a getter can, and then nothing awaits this one.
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

function isThenable(value: object): value is PromiseLike<unknown> {
  return 'then' in value && typeof value.then === 'function';
}

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || prototype === Object.prototype;
}
