import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { DataAccess, LogicalData } from '../../core/data/logical-data.js';
import { endOf, overlap } from '../../core/data/tiling.js';

/**
 * Refuses a task that writes some bytes in one data place, and also uses them in another. `usual` is the data place of an
 * access that names none.
 *
 * The accesses are visited in the order of their offsets. Of the earlier ones with the same whole, data place and mode,
 * only the one that reaches furthest is kept, since it overlaps a later access if any of them does.
 */
export function checkOnePlacePerWrite(accesses: readonly DataAccess[], usual: DataPlace): void {
  const placeOf = ({ at }: DataAccess) => at ?? usual;
  const furthest = new Map<LogicalData, DataAccess[]>();
  for (const access of accesses.toSorted((a, b) => a.data.offset - b.data.offset)) {
    const earlier = furthest.get(access.data.whole) ?? [];
    furthest.set(access.data.whole, earlier);
    for (const other of earlier) {
      if (placeOf(other) === placeOf(access) || !(access.writes || other.writes)) continue;
      if (!overlap(other.data, access.data)) continue;
      const [named, second] = other.at ? [other, access] : [access, other];
      throw new ExecPlaceError(
        'INVALID_ARGUMENT',
        `Cannot use ${named.data} in ${named.at}: the same task also uses it in ${placeOf(second)}, and writes it`,
      );
    }
    const alike = earlier.findIndex(
      (other) => placeOf(other) === placeOf(access) && other.writes === access.writes,
    );
    if (alike < 0) earlier.push(access);
    else if (endOf(access.data) > endOf((earlier[alike] as DataAccess).data)) earlier[alike] = access;
  }
}
