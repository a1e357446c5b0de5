export * from '../places/index.js';
export type { Access, Data, Token } from './data/data.js';
export type { ElementType } from './data/element-types.js';
export type { DeviceView, Executor, Task } from './executor.js';
export type { LaunchGeometry } from './kernels/geometry.js';
export { Kernel } from './kernels/kernel.js';
export type { Param } from './kernels/params.js';
export { Scheduler, type SchedulerOptions } from './scheduler.js';
export type { Stats } from './stats.js';
