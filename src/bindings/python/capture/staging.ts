import { addon, type SlabInfo } from '../../../../native/binding.js';
import type { StagingCopies } from '../../../../native/commands.js';
import { ExecPlaceError } from '../../../../native/errors.js';
import type { DataPlace } from '../../../../places/data-place.js';
import { addressFor } from '../../../core/data/accesses.js';
import type { DataAccess } from '../../../core/data/logical-data.js';
import type { PythonThread } from '../thread.js';
import type { Region } from './regions.js';
import type { Binding } from './variants.js';

/**
 * Device memory that stands in for a task's data, with a slab for each region that has needed one. It is outside the
 * scheduler's pools, as a framework's memory is, so that a task which fits the memory limit still fits once it is captured.
 */
export class Staging {
  readonly #thread: PythonThread;
  readonly #place: DataPlace;
  readonly #slabs: SlabInfo[] = [];

  constructor(thread: PythonThread, place: DataPlace) {
    this.#thread = thread;
    this.#place = place;
  }

  slabFor({ start, end }: Region, index: number): SlabInfo {
    const slab = this.#slabs[index] ?? addon.allocateDevice(end - start, this.#place.device as number, false);
    if ('reason' in slab)
      throw new ExecPlaceError(
        'OUT_OF_MEMORY',
        `Cannot allocate ${end - start} bytes to stage a tensor: ${slab.reason}`,
      );
    this.#slabs[index] = slab;
    return slab;
  }

  /** Calls `use` at once with the tensors, as JSON. Python forgets the staged ones once its promise settles. */
  async withTensors<Result>(
    declared: readonly DataAccess[],
    regions: readonly Region[],
    binding: Binding,
    use: (tensors: string) => Promise<Result>,
  ): Promise<Result> {
    const thread = this.#thread;
    const claims = new Map<DataAccess, number>();
    try {
      for (const [index, region] of regions.entries()) {
        if (binding[index]) continue;
        const { handle, address } = this.slabFor(region, index);
        for (const access of new Set(region.accesses)) {
          const { element, shape, offset } = access.data;
          const { id } = addon.claim(handle);
          claims.set(access, id);
          thread.send('remember', id, address + offset - region.start, element?.name, shape);
        }
      }
      return await use(thread.tensorsOf(declared, (access) => claims.get(access)));
    } finally {
      await Promise.all([...claims.values()].map((claim) => thread.send('forget', claim)));
    }
  }

  /** The copies for one launch of a graph that was captured with this binding. The data must have its memory. */
  copiesFor(regions: readonly Region[], binding: Binding): StagingCopies {
    const before: number[] = [];
    const after: number[] = [];
    for (let i = 0; i < regions.length; i++) {
      if (binding[i]) continue;
      const { accesses, start } = regions[i] as Region;
      for (const access of accesses) {
        const { offset, bytes } = access.data;
        const staged = (this.#slabs[i] as SlabInfo).address + offset - start;
        const own = addressFor(access, this.#place);
        if (access.reads) before.push(staged, own, bytes);
        if (access.writes) after.push(own, staged, bytes);
      }
    }
    return { before, after };
  }

  close(): Promise<void> {
    return addon.dispose(this.#slabs.splice(0).flatMap(({ handle }) => handle));
  }
}
