export { type ErrorCode, ExecPlaceError } from '../native/errors.js';
export { DataPlace } from './data-place.js';
export { ExecPlace } from './exec-place.js';
export { type MemoryType, memoryTypeOf } from './memory-type.js';
export type { GpuPlace, HostPlace, Partition, PlaceState, SplitLimits, SplitSize } from './place.js';
