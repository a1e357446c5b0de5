import type { FunctionInfo, LaunchLimits } from '../../../native/binding.js';
import type { Geometry } from '../../../native/commands.js';
import {
  checkBoolean,
  checkInteger,
  checkOptions,
  invalid,
  isIntegerIn,
} from '../../../places/validation.js';

type Extent = number | readonly [x: number, y?: number, z?: number];

/** How many threads a launch has. */
export interface LaunchGeometry {
  /** In blocks. With a zero extent the kernel does not run. */
  grid: Extent;
  /** In threads. */
  block: Extent;
  /** Dynamic shared memory for each block. */
  sharedBytes?: number | undefined;
  /** Runs all the blocks at once, so that they may wait for each other. `kernel.occupancy` tells how many fit. */
  cooperative?: boolean | undefined;
  /** The blocks in each cluster, at most 8 in all. It must divide the grid, and needs compute capability 9.0. */
  cluster?: Extent | undefined;
}

/** Larger clusters do not fit every GPU that has clusters, nor a small partition. */
const MOST_CLUSTER_BLOCKS = 8;

/** The host place has the limits of a recent GPU, so that a launch which runs at the host runs on a GPU too. */
export const HOST_LIMITS: LaunchLimits = {
  gridX: 2 ** 31 - 1,
  gridY: 65535,
  gridZ: 65535,
  blockX: 1024,
  blockY: 1024,
  blockZ: 64,
  threads: 1024,
  sharedBytes: 227 * 1024,
};

function axisOf(name: string, extent: unknown, axis: 0 | 1 | 2, least: number, most: number): number {
  let value = axis === 0 ? extent : 1;
  if (typeof extent !== 'number') {
    if (!Array.isArray(extent) || extent.length > 3) throw invalid(name, 'a number or [x, y?, z?]', extent);
    value = axis === 0 ? extent[0] : (extent[axis] ?? 1);
  }
  return isIntegerIn(value, least, most) ? value : checkInteger(`${name}.${'xyz'[axis]}`, value, least, most);
}

/** Checks a launch's geometry, and copies it, since the caller may change the object. */
export function checkGeometry(geometry: LaunchGeometry, limits: LaunchLimits): Geometry {
  if (typeof geometry !== 'object' || geometry === null)
    throw invalid('the geometry', '{ grid, block }', geometry);
  checkOptions('the geometry', geometry, ['grid', 'block', 'sharedBytes', 'cooperative', 'cluster']);
  const { grid, block, sharedBytes, cooperative, cluster } = geometry;
  const checked = {
    gridX: axisOf('grid', grid, 0, 0, limits.gridX),
    gridY: axisOf('grid', grid, 1, 0, limits.gridY),
    gridZ: axisOf('grid', grid, 2, 0, limits.gridZ),
    blockX: axisOf('block', block, 0, 1, limits.blockX),
    blockY: axisOf('block', block, 1, 1, limits.blockY),
    blockZ: axisOf('block', block, 2, 1, limits.blockZ),
    sharedBytes: checkInteger('sharedBytes', sharedBytes ?? 0, 0, limits.sharedBytes),
    isCooperative: checkBoolean('cooperative', cooperative ?? false),
    cluster: cluster === undefined ? undefined : clusterOf(cluster),
  };
  checkThreads(checked, limits.threads);
  checkCluster(checked);
  return checked;
}

function clusterOf(extent: unknown): Geometry['cluster'] {
  const along = (axis: 0 | 1 | 2) => axisOf('cluster', extent, axis, 1, MOST_CLUSTER_BLOCKS);
  return [along(0), along(1), along(2)];
}

function checkCluster({ gridX, gridY, gridZ, cluster, isCooperative }: Geometry): void {
  if (!cluster) return;
  const [x, y, z] = cluster;
  if (x * y * z > MOST_CLUSTER_BLOCKS)
    throw invalid('the cluster', `at most ${MOST_CLUSTER_BLOCKS} blocks`, cluster);
  if (gridX % x || gridY % y || gridZ % z)
    throw invalid('the grid', `a multiple of the cluster, [${cluster.join(', ')}], on each axis`, [
      gridX,
      gridY,
      gridZ,
    ]);
  if (isCooperative) throw invalid('With a cluster, cooperative', 'false', true);
}

/** Whether `checkGeometry` would turn `geometry` into `checked`, so that an earlier launch's result can be reused. */
export function matchesChecked(geometry: LaunchGeometry, checked: Geometry): boolean {
  for (const key in geometry) {
    if (
      key !== 'grid' &&
      key !== 'block' &&
      key !== 'sharedBytes' &&
      key !== 'cooperative' &&
      key !== 'cluster'
    )
      return false;
  }
  const { cluster } = checked;
  return (
    isSameExtent(geometry?.grid, checked.gridX, checked.gridY, checked.gridZ) &&
    isSameExtent(geometry.block, checked.blockX, checked.blockY, checked.blockZ) &&
    (geometry.sharedBytes ?? 0) === checked.sharedBytes &&
    (geometry.cooperative ?? false) === checked.isCooperative &&
    (cluster ? isSameExtent(geometry.cluster, ...cluster) : geometry.cluster === undefined)
  );
}

function isSameExtent(extent: unknown, x: number, y: number, z: number): boolean {
  if (!Array.isArray(extent)) return extent === x && y === 1 && z === 1;
  return extent.length <= 3 && extent[0] === x && (extent[1] ?? 1) === y && (extent[2] ?? 1) === z;
}

/** A kernel's registers, launch bounds and static shared memory may allow less than the device does. */
export function checkFits(
  geometry: Geometry,
  { maxThreads, maxSharedBytes }: Omit<FunctionInfo, 'handle'>,
): void {
  checkThreads(geometry, maxThreads);
  if (geometry.sharedBytes > maxSharedBytes)
    throw invalid('sharedBytes', `at most ${maxSharedBytes}`, geometry.sharedBytes);
}

function checkThreads({ blockX, blockY, blockZ }: Geometry, most: number): void {
  if (blockX * blockY * blockZ > most)
    throw invalid('the block', `at most ${most} threads`, [blockX, blockY, blockZ]);
}

export function isEmpty({ gridX, gridY, gridZ }: Geometry): boolean {
  return gridX === 0 || gridY === 0 || gridZ === 0;
}

export function isEqualGeometry(a: Geometry, b: Geometry): boolean {
  return (
    a.gridX === b.gridX &&
    a.gridY === b.gridY &&
    a.gridZ === b.gridZ &&
    a.blockX === b.blockX &&
    a.blockY === b.blockY &&
    a.blockZ === b.blockZ &&
    a.sharedBytes === b.sharedBytes &&
    a.isCooperative === b.isCooperative &&
    a.cluster?.join() === b.cluster?.join()
  );
}
