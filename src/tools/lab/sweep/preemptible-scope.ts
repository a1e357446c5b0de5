import type { ExecPlace } from '../../../../places/exec-place.js';
import type { GpuPlace } from '../../../../places/place.js';
import type { Scope } from '../../../api/scope.js';
import type { ExecutorOptions } from '../../../work/tasks/task.js';

/** Makes `preemptible` the default of a scope's GPU executors, so that a workload needs no change to be tried with it. */
export function makePreemptible(scope: Scope): Scope {
  const [on, grid] = [scope.on.bind(scope), scope.grid.bind(scope)];
  return Object.assign(scope, {
    on: (where: ExecPlace, options?: ExecutorOptions) =>
      on(where, where?.kind === 'host' ? options : withDefault(options)),
    grid: (places: readonly GpuPlace[], options?: ExecutorOptions) => grid(places, withDefault(options)),
  });
}

function withDefault(options: ExecutorOptions | undefined): ExecutorOptions {
  return { ...options, preemptible: options?.preemptible ?? true };
}
