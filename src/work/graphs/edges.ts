// The edges of a graph whose nodes are numbered in program order. There are no driver calls here.

/** For each node, the earlier ones that it waits for. */
export type Edges = readonly (readonly number[])[];

/** An access, to logical data or to anything else that nodes share. */
export interface Use {
  readonly data: object;
  readonly writes: boolean;
}

/** The dependencies: each node waits for the last writer of what it uses, and for the readers of what it writes. */
export function edgesOf(nodes: readonly (readonly Use[])[]): Edges {
  const histories = new Map<object, { writer: number[]; readers: number[] }>();
  return nodes.map((uses, node) => {
    const before = new Set<number>();
    for (const { data, writes } of uses) {
      const { writer = [], readers = [] } = histories.get(data) ?? {};
      for (const other of writes && readers.length > 0 ? readers : writer) before.add(other);
      if (!writes) readers.push(node);
      histories.set(data, writes ? { writer: [node], readers: [] } : { writer, readers });
    }
    before.delete(node);
    return [...before];
  });
}

/** Ancestor bitsets cover a band of this many nodes at a time, so that memory stays linear in a large graph. */
const BAND = 1024;

/** The transitive reduction: the graph without the edges that other edges imply. */
export const reduced = (edges: Edges): Edges => reducedWithin(edges, Infinity);

/** Like `reduced`, in linear time, but an implied edge between distant nodes may stay. */
export const pruned = (edges: Edges): Edges => reducedWithin(edges, 2 * BAND);

function reducedWithin(edges: Edges, maxDistance: number): Edges {
  const kept = edges.map((before) => [...before].sort((a, b) => b - a));
  const words = Math.ceil(Math.min(edges.length, BAND) / 32);
  const ancestors = new Int32Array(edges.length * words);
  // For each band, the last node that depends directly on it. The search of that band can stop there.
  const lastDependents: number[] = [];
  for (const [node, before] of edges.entries()) {
    for (const other of before) lastDependents[Math.floor(other / BAND)] = node;
  }

  lastDependents.forEach((last, band) => {
    const first = band * BAND;
    const rowOf = (node: number) => ancestors.subarray(node * words, (node + 1) * words);
    for (let node = first; node <= last && node < first + maxDistance; node++) {
      const row = rowOf(node).fill(0);
      // Predecessors are visited latest first, since only the edge from a later one can imply that from an earlier one.
      kept[node] = (kept[node] as number[]).filter((other) => {
        const bit = other - first;
        if (bit < 0) return true;
        if (bit < BAND && hasBit(row, bit)) return false;
        if (bit < BAND) setBit(row, bit);
        for (let i = 0; i < words; i++) (row[i] as number) |= ancestors[other * words + i] as number;
        return true;
      });
    }
  });
  return kept;
}

const hasBit = (row: Int32Array, bit: number) => ((row[bit >> 5] as number) & (1 << bit)) !== 0;

function setBit(row: Int32Array, bit: number): void {
  (row[bit >> 5] as number) |= 1 << bit;
}

/**
 * Limits a graph's parallel branches: finds edges to add, so that the nodes of each group lie on at most `width` chains.
 * `groups` has each node's group, and no added edge joins two groups. `added` has each node's new predecessor, if any.
 */
export function narrowed(
  edges: Edges,
  groups: readonly object[],
  width: number,
): { added: (number | undefined)[]; chains: number } {
  const tailsByGroup = new Map<object | undefined, number[]>();
  const added = edges.map((before, node) => {
    const tails = tailsByGroup.get(groups[node]) ?? [];
    tailsByGroup.set(groups[node], tails);
    const chain = tails.findIndex((tail) => before.includes(tail));
    if (chain >= 0 || tails.length < width) {
      tails[chain >= 0 ? chain : tails.length] = node;
      return undefined;
    }
    const oldest = Math.min(...tails);
    tails[tails.indexOf(oldest)] = node;
    return oldest;
  });
  return { added, chains: [...tailsByGroup.values()].flat().length };
}

/** For each node, the id of its connected component. */
export function componentsOf(edges: Edges): number[] {
  const parents = edges.map((_, node) => node);
  const rootOf = (start: number): number => {
    let node = start;
    while (parents[node] !== node) node = parents[node] = parents[parents[node] as number] as number;
    return node;
  };
  for (const [node, before] of edges.entries()) {
    for (const other of before) parents[rootOf(node)] = rootOf(other);
  }
  return parents.map((_, node) => rootOf(node));
}
