export * from '../places/index.js';
export type { Access, AccessMode, Data, Operator, Reduction, Tile, Token } from './data/data.js';
export type { ArrayOf, ElementType } from './data/element-types.js';
export type {
  DeviceView,
  Executor,
  ExecutorOptions,
  GpuTaskContext,
  HostTaskContext,
  Task,
} from './executor.js';
export type { DataDescription } from './handles/create.js';
export type { LaunchGeometry } from './kernels/geometry.js';
export { Kernel } from './kernels/kernel.js';
export type { Param } from './kernels/params.js';
export type { Allocator } from './memory/source.js';
export type { Grid, LoopArguments } from './parallel/parallel-for.js';
export type { ItemContext, Pipeline, PipelineOptions } from './pipeline/pipeline.js';
export type { RecordedGraph, RecordedNode } from './recording/graph.js';
export { type Health, Scheduler } from './scheduler.js';
export type { Scope, ScopeOptions } from './scopes/scope.js';
export type { SchedulerOptions } from './settings.js';
export type { ForeignArray, Loan } from './sharing/sharing.js';
export type { Stats } from './stats.js';
export type { ExternalBody } from './tasks/external-body.js';
export type { Workspace } from './workspace.js';
