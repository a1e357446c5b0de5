import type { FillPattern } from '../../../native/commands.js';
import type { DataPlace } from '../../../places/data-place.js';
import type { Block } from '../../device/memory/block.js';
import type { TenantRef } from '../../device/streams/place-runtime.js';
import { SyncPointSet } from '../../device/streams/sync-point-set.js';
import type { SyncPoint } from '../../device/streams/timeline.js';
import type { Failure } from '../../support/failure.js';
import type { Instance } from './instance.js';

/**
 * Where one piece of data is valid and which GPU operations use it, as of the latest planned job. The protocol is
 * write-invalidate: a write leaves one instance valid, and a read elsewhere makes a valid copy there. There are no
 * driver calls here.
 *
 * The writer and the readers are kept for the data, not for each instance. A copy into a stale instance needs no list
 * of that instance's old users: they all precede the write that made it stale, and the copy follows that write.
 */
export class Coherence {
  /** The instance that was written last. If that has been evicted, another valid one. */
  lastWritten: Instance | undefined = undefined;
  /** The tenant of the latest write on a GPU. Copies to the host use its streams. */
  writtenBy: TenantRef | undefined = undefined;
  /** The contents until the first write. Any place can make them without a copy. */
  fill: FillPattern | undefined = undefined;
  /** The end of the latest write. Undefined after a write by the host. */
  writer: SyncPoint | undefined = undefined;
  /** The tasks and copies that have read the data since that write. */
  readonly readers = new SyncPointSet();
  /** Set if the latest write failed. Readers then fail too, until the data is overwritten. */
  poison: Failure | undefined = undefined;
  /** Whether a copy may have been made since the latest write. If not, writing `lastWritten` again invalidates nothing. */
  private hasCopies = false;
  /** In a piece of tiled data: the whole's state. */
  private whole: Coherence | undefined = undefined;
  /** In a whole with pieces: the latest operation on any of them, so that eviction need not look at each. */
  private latestOnPieces: SyncPoint | undefined = undefined;
  private readonly byPlace: (Instance | undefined)[] = [];

  /** Indexed by data place, and so with gaps. */
  get instances(): readonly (Instance | undefined)[] {
    return this.byPlace;
  }

  instanceAt(place: DataPlace): Instance | undefined {
    const { lastWritten } = this;
    return lastWritten !== undefined && lastWritten.place === place ? lastWritten : this.byPlace[place.index];
  }

  /** The operations that have used the data last. For a whole with pieces, that is only the very latest. */
  get latestUses(): SyncPoint[] {
    return [this.writer, this.latestOnPieces, ...this.readers.toArray()].filter((use) => use !== undefined);
  }

  /** Adds an instance, which is not valid yet. */
  attach(instance: Instance): void {
    this.byPlace[instance.place.index] = instance;
  }

  /** Removes the instance at the place, and gives its block. The block's fence has all the work that may still use it. */
  detach(place: DataPlace): Block {
    const instance = this.byPlace[place.index] as Instance;
    this.byPlace[place.index] = undefined;
    if (this.lastWritten === instance) this.lastWritten = this.byPlace.find((other) => other?.isValid);
    this.fenceOff(instance);
    return instance.block;
  }

  /** The operation after which a valid instance has the contents. */
  readinessOf(instance: Instance): SyncPoint | undefined {
    return instance.readyAt ?? this.writer;
  }

  /** Adds what an access to this instance must wait for. */
  collectNeeds(needs: SyncPointSet, writes: boolean, instance: Instance | undefined): void {
    if (!writes) {
      needs.add(instance?.readyAt ?? this.writer);
      return;
    }
    // The readers follow the writer, so waiting for them covers it.
    if (this.readers.size > 0) needs.addAll(this.readers);
    else needs.add(this.writer);
    // The fence of `lastWritten` was waited for by the write to it.
    if (instance !== this.lastWritten && instance !== undefined) needs.addAll(instance.block.fence);
  }

  commitRead(point: SyncPoint | undefined): void {
    this.readers.add(point);
    this.whole?.noteUseOfPiece(point);
  }

  /** Makes one more instance valid. `readyAt` ends the copy or fill, and is undefined if that is over already. */
  commitCopy(instance: Instance, readyAt: SyncPoint | undefined): void {
    instance.readyAt = readyAt;
    instance.isValid = true;
    this.hasCopies = true;
  }

  /** Makes `instance` the only valid one. A write by the host has no sync point and no tenant. */
  commitWrite(instance: Instance | undefined, point?: SyncPoint, tenant?: TenantRef): void {
    this.writer = point;
    this.whole?.noteUseOfPiece(point);
    this.readers.clear();
    this.poison = undefined;
    if (tenant !== undefined) this.writtenBy = tenant;
    if (instance !== this.lastWritten || this.hasCopies || instance === undefined)
      this.invalidateOthers(instance);
  }

  /**
   * `commitWrite`, for a host task, a loan or a `set`. These have not waited for all the users of the other instances: an
   * eviction's copy may still be filling one.
   */
  commitUnorderedWrite(instance: Instance | undefined, point?: SyncPoint, tenant?: TenantRef): void {
    for (const other of this.byPlace) {
      if (other && other !== instance) this.fenceOff(other);
    }
    this.commitWrite(instance, point, tenant);
  }

  /** Forgets the contents and all users. With a pattern, that becomes the contents. */
  reset(fill?: FillPattern): void {
    this.commitUnorderedWrite(undefined);
    this.fill = fill;
  }

  poisonWith(failure: Failure): void {
    this.poison = failure;
  }

  /**
   * Gives the poison, after checking whether a lane failed to do the latest write or a copy. A failed copy only
   * invalidates its target, unless that was the last valid instance, as after an eviction.
   */
  findPoison(): Failure | undefined {
    this.poison ??= this.writer?.failure;
    for (const instance of this.byPlace) {
      const failure = instance?.readyAt?.failure;
      if (!failure) continue;
      // The lane may have issued the copy and its readers all the same, so the next write to the block must follow them.
      this.fenceOff(instance);
      instance.isValid = false;
      if (instance === this.lastWritten) this.poison ??= failure;
    }
    return this.poison;
  }

  /** Takes over the state of the piece that this one was split from. `sliceAt` makes this piece's instance at a place. */
  inherit(
    parent: Readonly<Coherence>,
    whole: Readonly<Coherence>,
    sliceAt: (place: DataPlace) => Instance,
  ): void {
    this.whole = whole as Coherence;
    for (const use of parent.latestUses) this.whole.noteUseOfPiece(use);
    this.writer = parent.writer;
    this.readers.addAll(parent.readers);
    this.writtenBy = parent.writtenBy;
    this.fill = parent.fill;
    this.poison = parent.poison;
    this.hasCopies = true;
    for (const model of parent.instances) {
      if (!model) continue;
      const instance = sliceAt(model.place);
      instance.block.fence.addAll(model.block.fence);
      instance.isValid = model.isValid;
      instance.readyAt = model.readyAt;
      this.attach(instance);
      if (model === parent.lastWritten) this.lastWritten = instance;
    }
  }

  /** Whether one piece could stand for both: they are valid at the same places, and only reads of them may be under way. */
  canMergeWith(other: Readonly<Coherence>): boolean {
    if (!this.isAtRest || !other.isAtRest || this.fill !== other.fill) return false;
    return this.byPlace.every((instance, index) => instance?.isValid === other.instances[index]?.isValid);
  }

  /** Whether every write and copy has succeeded, and no `get` needs an instance. */
  get isAtRest(): boolean {
    const isOver = (point: SyncPoint | undefined) => !point || (point.isComplete && !point.failure);
    if (this.poison || !isOver(this.writer)) return false;
    return this.byPlace.every((instance) => isOver(instance?.readyAt) && !instance?.block.hasPendingGets);
  }

  /** Makes the next write wait for the users of a piece that has been merged into this one. */
  addUsersOf(other: Readonly<Coherence>): void {
    this.readers.addAll(other.readers);
    for (const instance of other.instances) {
      if (instance) this.byPlace[instance.place.index]?.block.fence.addAll(instance.block.fence);
    }
  }

  private noteUseOfPiece(point: SyncPoint | undefined): void {
    if (point && point.stamp > (this.latestOnPieces?.stamp ?? 0)) this.latestOnPieces = point;
  }

  /** Keeps the instance's block from being written until all the data's users so far are over. */
  private fenceOff({ block: { fence } }: Instance): void {
    fence.add(this.writer);
    fence.addAll(this.readers);
  }

  private invalidateOthers(written: Instance | undefined): void {
    this.lastWritten = written;
    this.hasCopies = false;
    this.fill = undefined;
    for (const instance of this.byPlace) {
      if (instance === undefined) continue;
      instance.isValid = instance === written;
      instance.readyAt = undefined;
    }
    written?.block.fence.clear();
  }
}
