// How many blocks a place holds at once, and the launches that need their blocks to run together.
import { addon } from '../../../native/binding.js';
import type { Geometry } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { ContextPlace } from '../../../places/context-place.js';
import { limitsOf } from '../../../places/devices.js';
import type { KernelCode } from './code.js';
import { checkFits } from './geometry.js';

const LEAST_CLUSTER_CAPABILITY = 90;

/** Throws if the kernel does not allow such blocks. */
export function occupancyOf(code: KernelCode, place: ContextPlace, geometry: Geometry): number {
  const { blockX, blockY, blockZ, sharedBytes } = geometry;
  const info = code.describeAt(place);
  checkFits(geometry, info);
  return (
    place.smCount * addon.blocksPerSm(place.info.handle, info.address, blockX * blockY * blockZ, sharedBytes)
  );
}

/**
 * Throws unless the place can run the launch's blocks together, as far as it asks for that. `place` is undefined for the
 * host. The driver would refuse such a launch too late, and fail all the work in flight with it.
 */
export function checkCoscheduling(
  code: KernelCode,
  place: ContextPlace | undefined,
  geometry: Geometry,
): void {
  const { gridX, gridY, gridZ, isCooperative, cluster } = geometry;
  if (!isCooperative && !cluster) return;
  if (!place)
    throw new ExecPlaceError('UNSUPPORTED', `${cluster ? 'cluster' : 'cooperative'} needs a GPU place`);
  if (cluster) {
    if (limitsOf(place.device).capability >= LEAST_CLUSTER_CAPABILITY) return;
    throw new ExecPlaceError('UNSUPPORTED', 'clusters need a GPU of compute capability 9.0 or later');
  }
  const [blocks, most] = [gridX * gridY * gridZ, occupancyOf(code, place, geometry)];
  if (blocks <= most) return;
  const message = `a cooperative grid must fit its ${place.smCount} SMs at once, so it can have at most ${most} such blocks, but it has ${blocks}`;
  throw new ExecPlaceError('INVALID_ARGUMENT', message);
}
