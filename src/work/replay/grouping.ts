// The policy for which launches may share a graph. A graph completes as one unit, so it never joins tasks of different
// precedence, nor unconnected tasks of different places: one would wait for the other with no need.
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Job } from '../../core/job.js';
import type { KernelLaunch } from '../../core/launch.js';
import { componentsOf, type Edges, edgesOf } from '../graphs/edges.js';

/** One launch of a segment. */
export interface Member {
  /** Its index among the segment's jobs. */
  readonly position: number;
  readonly launch: KernelLaunch;
  readonly accesses: readonly DataAccess[];
}

/** Groups of launches, each in program order. The groups may run one after another, in the order that is given. */
export function groupLaunches(members: readonly Member[]): Member[][] {
  const edges = edgesOf(members.map(({ accesses }) => accesses));
  const groups: Member[][] = [];
  // A phase is a run of launches in which every edge joins two that may share a graph.
  let start = 0;
  const endPhase = (end: number) => {
    const inner = edges
      .slice(start, end)
      .map((before) => before.flatMap((n) => (n < start ? [] : n - start)));
    groups.push(...groupsOfPhase(members.slice(start, end), inner));
    start = end;
  };
  for (const [node, before] of edges.entries()) {
    const member = members[node] as Member;
    if (before.some((other) => other >= start && !mayJoin(members[other] as Member, member))) endPhase(node);
  }
  endPhase(members.length);
  return groups;
}

/** Whether any of the launches depends on one of another tenant. */
export function crossesTenants(jobs: readonly Job[]): boolean {
  const uses = new Map<object, { tenant: object; isShared: boolean; isWritten: boolean }>();
  for (const { action, accesses } of jobs) {
    if (!action.launch) continue;
    const { tenant } = action.launch;
    for (const { data, writes } of accesses) {
      const use = uses.get(data) ?? { tenant, isShared: false, isWritten: false };
      use.isShared ||= use.tenant !== tenant;
      use.isWritten ||= writes;
      if (use.isShared && use.isWritten) return true;
      uses.set(data, use);
    }
  }
  return false;
}

function mayJoin({ launch: a }: Member, { launch: b }: Member): boolean {
  return (
    a.priority === b.priority &&
    a.tenant.isPreemptible === b.tenant.isPreemptible &&
    a.tenant.place.primary === b.tenant.place.primary
  );
}

/** A connected component that spans places is a group by itself. The others form one for each place and priority. */
function groupsOfPhase(members: readonly Member[], edges: Edges): Member[][] {
  const components = componentsOf(edges);
  const tenantOf = (node: number) => (members[node] as Member).launch.tenant;
  const spanning = new Set(components.filter((root, node) => tenantOf(node) !== tenantOf(root)));
  const groups = new Map<number | string, Member[]>();
  for (const [node, member] of members.entries()) {
    const { tenant, priority } = member.launch;
    const root = components[node] as number;
    const key = spanning.has(root) ? root : `${tenant.place.info.id} ${priority} ${tenant.isPreemptible}`;
    const group = groups.get(key) ?? [];
    group.push(member);
    groups.set(key, group);
  }
  return [...groups.values()];
}
