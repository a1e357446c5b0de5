import { availableParallelism } from 'node:os';
import { checkBoolean, checkInteger, checkOptions, invalid } from '../../places/validation.js';
import { defaultHostLimit } from '../device/memory/limits.js';
import { type Allocator, checkAllocator } from '../device/memory/source.js';

export interface SchedulerOptions {
  /** The most bytes to hold on each device. Data beyond that is evicted to the host. */
  memoryLimit?: number | undefined;
  /** The most bytes of host memory to hold, and of managed memory. Defaults to half of the machine's. */
  hostMemoryLimit?: number | undefined;
  /** Supplies device memory in the driver's stead. */
  allocator?: Allocator | undefined;
  /** How many host tasks run at once. Defaults to the number of CPUs, and at least 4. */
  hostConcurrency?: number | undefined;
  /** With this many unfinished tasks at a place, a submit there throws `QUEUE_FULL`. Defaults to 2²⁰. */
  queueLimit?: number | undefined;
  /** Whether launches that repeat go out as CUDA graphs. Defaults to `'auto'`. `record` works with either. */
  replay?: 'auto' | 'off' | undefined;
  /** Whether consecutive `parallelFor` loops may become one kernel, in recordings and where they repeat. Defaults to true. */
  fuse?: boolean | undefined;
  /**
   * Runs one GPU task at a time, and replays and fuses none, so that a fault names its task. Checks `parallelFor`'s indices, and on
   * the simulator any kernel's accesses.
   */
  debug?: boolean | undefined;
}

export type Settings = ReturnType<typeof checkSettings>;

const KNOWN = [
  'memoryLimit',
  'hostMemoryLimit',
  'allocator',
  'hostConcurrency',
  'queueLimit',
  'replay',
  'fuse',
  'debug',
];

export function checkSettings(options: SchedulerOptions) {
  checkOptions('Scheduler', options, KNOWN);
  const { replay = 'auto', allocator } = options;
  if (replay !== 'auto' && replay !== 'off') throw invalid('replay', "'auto' or 'off'", replay);
  const limit = (name: keyof SchedulerOptions, otherwise: number) => {
    const { [name]: value = otherwise } = options;
    return value === Infinity ? value : checkInteger(name, value, 1);
  };
  return {
    memoryLimit: limit('memoryLimit', Infinity),
    hostMemoryLimit: limit('hostMemoryLimit', defaultHostLimit()),
    allocator: allocator === undefined ? undefined : checkAllocator(allocator),
    hostConcurrency: limit('hostConcurrency', Math.max(4, availableParallelism())),
    queueLimit: limit('queueLimit', 2 ** 20),
    replays: replay === 'auto',
    fuses: checkBoolean('fuse', options.fuse ?? true),
    debug: checkBoolean('debug', options.debug ?? false),
  };
}
