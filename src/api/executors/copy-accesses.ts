import { ExecPlaceError } from '../../../native/errors.js';
import { invalid } from '../../../places/validation.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { overlap } from '../../core/data/tiling.js';
import { DataHandle } from '../handles/handles.js';

/** Checks the arguments of `copy`. */
export function accessesToCopy(from: unknown, to: unknown): DataAccess[] {
  const expected = 'data or a view of it, such as x or x.rows(0, 1)';
  if (!(from instanceof DataHandle)) throw invalid("copy's source", expected, from);
  if (!(to instanceof DataHandle)) throw invalid("copy's target", expected, to);
  const [source, target] = [from.read(), to.write()];
  const refuse = (why: string) =>
    new ExecPlaceError('INVALID_ARGUMENT', `Cannot copy ${from} to ${to}: ${why}`);
  if (from.dtype !== to.dtype) throw refuse('their dtypes differ. Convert it with parallelFor');
  if (source.data.bytes !== target.data.bytes) throw refuse('their numbers of elements differ');
  if (overlap(source.data, target.data)) throw refuse('they overlap. Copy it to other data first');
  return [source, target];
}
