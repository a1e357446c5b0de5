// Which launches may share a graph. A graph ends as one unit, so it never joins tasks of different priority, nor
// unconnected tasks of different places.

import type { Job } from '../../core/job.js';
import { componentsOf, type Edges, edgesOf } from '../graphs/edges.js';
import { GpuLaunch, type GpuOrigin, originOf } from '../tasks/gpu-actions.js';

/** Groups of launches, each in program order. The groups may run one after another, in this order. */
export function divide(launches: readonly Job[]): Job[][] {
  const edges = edgesOf(launches.map(({ accesses }) => accesses));
  const groups: Job[][] = [];
  // Within a phase, only launches that may share a graph depend on each other.
  let start = 0;
  const endPhase = (end: number) => {
    const inner = edges
      .slice(start, end)
      .map((before) => before.flatMap((n) => (n < start ? [] : n - start)));
    groups.push(...groupsOfPhase(launches.slice(start, end), inner));
    start = end;
  };
  for (const [node, before] of edges.entries()) {
    const origin = originOf(launches[node] as Job);
    if (before.some((other) => other >= start && !mayJoin(originOf(launches[other] as Job), origin)))
      endPhase(node);
  }
  endPhase(launches.length);
  return groups;
}

/** Whether a launch depends on one at another site. */
export function crossesSites(jobs: readonly Job[]): boolean {
  const uses = new Map<object, { site: object; isShared: boolean; isWritten: boolean }>();
  for (const { action, accesses } of jobs) {
    if (!(action instanceof GpuLaunch)) continue;
    const { site } = action.origin;
    for (const { data, writes } of accesses) {
      const use = uses.get(data) ?? { site, isShared: false, isWritten: false };
      use.isShared ||= use.site !== site;
      use.isWritten ||= writes;
      if (use.isShared && use.isWritten) return true;
      uses.set(data, use);
    }
  }
  return false;
}

function mayJoin(a: GpuOrigin, b: GpuOrigin): boolean {
  return a.priority === b.priority && a.site.station.place.primary === b.site.station.place.primary;
}

/** A component that spans places is a group. The others make one for each place and priority. */
function groupsOfPhase(launches: readonly Job[], edges: Edges): Job[][] {
  const components = componentsOf(edges);
  const spanning = new Set(
    components.filter(
      (root, node) => originOf(launches[node] as Job).site !== originOf(launches[root] as Job).site,
    ),
  );
  const groups = new Map<number | string, Job[]>();
  for (const [node, job] of launches.entries()) {
    const { site, priority } = originOf(job);
    const root = components[node] as number;
    const key = spanning.has(root) ? root : `${site.station.place.info.id} ${priority}`;
    const group = groups.get(key) ?? [];
    group.push(job);
    groups.set(key, group);
  }
  return [...groups.values()];
}
