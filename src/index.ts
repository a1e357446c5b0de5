export * from '../places/index.js';
export type { Batcher, BatcherOptions } from './api/batching/batcher.js';
export type { ColocateOptions, Colocation, Layout } from './api/colocation/colocation.js';
export type { Executor } from './api/executors/executor.js';
export type { DataDescription } from './api/handles/create.js';
export type { ForeignArray, Loan } from './api/interop/interop.js';
export type { Grid, LoopArguments, LoopOptions } from './api/parallel/parallel-for.js';
export type { ItemCallback, ItemContext, Pipeline, PipelineOptions } from './api/pipeline/pipeline.js';
export type { RecordedGraph, RecordedNode } from './api/recording/graph.js';
export { type Health, Scheduler } from './api/scheduler.js';
export type { Scope, ScopeOptions } from './api/scope.js';
export type { SchedulerOptions } from './api/settings.js';
export type { Workspace } from './api/workspace.js';
export type {
  Access,
  AccessMode,
  Data,
  Operator,
  Reduction,
  Tile,
  Token,
  Variable,
  VariableAccess,
  VariableTile,
} from './core/data/data.js';
export type { ArrayOf, ElementType } from './core/data/element-types.js';
export type { Allocator } from './device/memory/source.js';
export type { DetailedStats, DeviceStats, PlaceStats, Stats } from './support/stats.js';
export type { LaunchGeometry } from './work/kernels/geometry.js';
export { Kernel } from './work/kernels/kernel.js';
export { KernelModule } from './work/kernels/kernel-module.js';
export type { Param } from './work/kernels/params.js';
export type { ExternalBody } from './work/tasks/external-body.js';
export type {
  DeviceView,
  ExecutorOptions,
  GpuTaskContext,
  HostTaskContext,
  Task,
} from './work/tasks/task.js';
