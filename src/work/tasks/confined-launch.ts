// With `debug`, the simulator stops a kernel at its first access that the task did not declare. That fails the task, and
// leaves the device and all other data as they were.
import { addon, type MemoryRange, type StrayAccess } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { addressFor } from '../../core/data/accesses.js';
import type { Element } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import { Continuation, type PlanResult } from '../../core/plan-result.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import { GpuLaunch } from './gpu-launch.js';

interface Argument extends MemoryRange {
  readonly access: DataAccess;
}

/** The action of a kernel's launch on the simulator, with `debug`. */
export class ConfinedLaunch extends GpuLaunch {
  override plan(job: Job): PlanResult {
    super.plan(job);
    const end = job.endsAt as SyncPoint;
    const passed = job.args
      .slice(0, this.code.signature.parameters.length)
      .filter((value): value is DataAccess => value instanceof DataAccess && value.data.element !== undefined)
      .map((access) => ({
        access,
        address: addressFor(access, this.launch.tenant.dataPlace),
        bytes: access.data.bytes,
        isWritable: access.writes,
      }));
    // The launch's command has not been sent yet.
    const confinement = addon.confine(end.timeline.stream, passed);
    return new Continuation(
      end.completion().then(() => {
        const stray = addon.endConfinement(confinement);
        if (stray) throw new ExecPlaceError('TASK_FAILED', describe(stray, passed));
      }),
    );
  }
}

/** Blames the argument that lies nearest to the access. */
function describe(stray: StrayAccess, passed: readonly Argument[]): string {
  const bytesBeyond = ({ address, bytes }: Argument) =>
    Math.max(address - stray.address, stray.address + stray.bytes - (address + bytes), 0);
  const nearest = passed.reduce((best, next) => (bytesBeyond(next) < bytesBeyond(best) ? next : best));
  const { data } = nearest.access;
  const elementBytes = (data.element as Element).bytes;
  const [offset, length] = [stray.address - nearest.address, data.bytes / elementBytes];
  const index = Math.floor(offset / elementBytes);
  if (bytesBeyond(nearest) === 0)
    return `its kernel writes element ${index} of ${data} through a read(). Pass a write() or readWrite()`;
  const outside = index < 0 ? index : Math.max(index, length);
  return `its kernel ${stray.isWrite ? 'writes' : 'reads'} element ${outside} of ${data}, which is out of bounds: it may use [0, ${length})`;
}
