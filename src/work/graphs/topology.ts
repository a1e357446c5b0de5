// The policy for which edges a CUDA graph gets, given its nodes' dependencies. There are no driver calls here.
import type { EdgeKind } from '../../../native/commands.js';
import type { ContextPlace } from '../../../places/context-place.js';
import type { KernelLaunch } from '../../core/launch.js';
import { componentsOf, type Edges, narrowed, pruned } from './edges.js';

export type GraphShape = 'whole' | 'loop' | 'cut';

interface Node {
  readonly place: ContextPlace;
  readonly launch?: KernelLaunch;
}

export interface Predecessors {
  readonly nodes: readonly number[];
  /** The kind of the edge from the last of them. The others are full. */
  readonly lastEdge: EdgeKind;
}

/**
 * Puts each place's nodes on at most `width` branches, since every branch takes a hardware queue. Unrelated kernels that
 * share a branch only start in order, so they still run side by side.
 */
export function topologyOf(
  nodes: readonly Node[],
  dependencies: Edges,
  width: number,
  shape: GraphShape,
): { predecessors: Predecessors[]; branches: number } {
  const needed = pruned(dependencies);
  const places = nodes.map(({ place }) => place);
  const { added, chains } = narrowed(needed, places, width);
  const components = componentsOf(needed);
  const isOrdinary = (node: number) => {
    const { geometry } = nodes[node]?.launch ?? {};
    return geometry !== undefined && !geometry.isCooperative && !geometry.cluster;
  };
  // An edge of launch order implies no other edge. In a mesh such as a stencil's, keeping those costs small kernels a tenth.
  const isLoose = (other: number, node: number) =>
    components[other] !== components[node] || needed[node]?.length === 1;
  const startsAfter = added.map((other, node) =>
    shape === 'whole' && other !== undefined && isLoose(other, node) && [other, node].every(isOrdinary)
      ? other
      : undefined,
  );
  const full = pruned(
    needed.map((before, node) => {
      const other = startsAfter[node] === undefined ? added[node] : undefined;
      return other === undefined ? before : [...before, other];
    }),
  );

  const awaitsPredecessor = (node: number) => nodes[node]?.launch?.kernel.awaitsPredecessor;
  const predecessors = full.map((all, node): Predecessors => {
    // The first node of a loop runs before all its rounds.
    const before = shape === 'loop' ? all.filter((other) => other > 0) : all;
    const [earlier, only] = [startsAfter[node], before.length === 1 ? before[0] : undefined];
    if (earlier !== undefined) return { nodes: [...before, earlier], lastEdge: 'launch order' };
    const isProgrammatic =
      shape !== 'cut' &&
      only !== undefined &&
      places[only] === places[node] &&
      [only, node].every(awaitsPredecessor);
    return { nodes: before, lastEdge: isProgrammatic ? 'programmatic' : 'full' };
  });
  return { predecessors, branches: chains };
}
