// From a batch's output to each request's result.

import { show } from '../../../places/describing.js';
import { invalid } from '../../../places/validation.js';
import type { ElementArray } from '../../core/data/element-types.js';
import { DataHandle } from '../handles/handles.js';
import { isPlain, isThenable } from '../pipeline/read-back.js';

/** An output that has been read back, or one row of it. */
export type Contents = ElementArray | Record<string, ElementArray>;

/** Returns what the callback returned, once that is known to have `size` rows. `owner` names the batcher in messages. */
export function checkOutput(owner: string, output: unknown, size: number): unknown {
  const isObject = typeof output === 'object' && output !== null;
  if (isObject && isThenable(output)) return output.then((value) => checkOutput(owner, value, size));
  if (isObject && isPlain(output)) {
    for (const [name, data] of Object.entries(output)) checkRows(owner, name, data, size);
  } else {
    checkRows(owner, undefined, output, size);
  }
  return output;
}

function checkRows(owner: string, name: string | undefined, data: unknown, size: number): void {
  if (data instanceof DataHandle && data.shape[0] === size) return;
  const what = `${name === undefined ? 'output' : `output ${show(name)}`} of ${owner}`;
  if (data instanceof DataHandle)
    throw invalid(`The shape of the ${what}`, `one that starts with the batch's size, ${size}`, data.shape);
  throw invalid(`The ${what}`, name === undefined ? 'data, or an object of data' : 'data', data);
}

/** A copy, since a view would show the other requests' rows through its `buffer`, and keep them alive. */
export function rowOf(contents: Contents, row: number, size: number): Contents {
  if (size === 1) return contents;
  const cut = (array: ElementArray) => {
    const length = array.length / size;
    return array.slice(row * length, (row + 1) * length);
  };
  if (ArrayBuffer.isView(contents)) return cut(contents);
  return Object.fromEntries(Object.entries(contents).map(([name, array]) => [name, cut(array)]));
}
