import type { Outcome } from '../../api/pipeline/outcome.js';
import type { SourceReader } from '../../api/pipeline/source-reader.js';
import { Queue } from '../../support/queue.js';
import type { MapOptions } from './options.js';

/**
 * Yields the results of `run` in the source's order. The source is read beside the yielding, so one that is slow holds
 * back no result. If the source or `run` throws, that comes after the results so far. Only a rejection is an item's own.
 */
export async function* mapInOrder<Item, Result>(
  reader: SourceReader<Item>,
  depth: number,
  onError: MapOptions<Item>['onError'],
  run: (item: Item) => Promise<Result>,
): AsyncGenerator<Result, undefined> {
  const window = new Queue<{ readonly item: Item; readonly outcome: Promise<Outcome> }>();
  let reading: Promise<void> | undefined;
  let end: { readonly error?: unknown } | undefined;

  async function readOne(): Promise<void> {
    const { done, value: item } = await reader.read();
    if (done || end) end ??= {};
    else window.push({ item, outcome: outcomeOf(run(item)) });
  }

  function feed(): void {
    if (reading || end || window.size >= depth) return;
    reading = readOne()
      .catch((error: unknown) => {
        end ??= { error };
      })
      .then(() => {
        reading = undefined;
        feed();
      });
  }

  try {
    for (let index = 0; ; index++) {
      feed();
      while (!window.first && reading) await reading;
      if (!window.first) break;
      const { item } = window.first;
      const outcome = await window.first.outcome;
      window.shift();
      feed();
      if ('result' in outcome) yield outcome.result as Result;
      else if (onError) await onError(outcome.error, item, index);
      else throw outcome.error;
    }
    if (end && 'error' in end) throw end.error;
  } finally {
    end ??= {};
    await reader.close();
  }
}

function outcomeOf(promise: Promise<unknown>): Promise<Outcome> {
  return promise.then(
    (result) => ({ result }),
    (error: unknown) => ({ error }),
  );
}
