import { type Edges, edgesOf, pruned } from '../../work/graphs/edges.js';
import type { Entry } from './collector.js';
import type { Span } from './trace.js';

/** The tasks of a trace in topological order, and their dependencies. */
export class TaskGraph {
  readonly spans: readonly Span[];
  readonly edges: Edges;

  constructor(entries: readonly Entry[]) {
    const tasks = entries.filter(({ span }) => span.kind !== 'copy');
    this.spans = tasks.map(({ span }) => span);
    this.edges = pruned(edgesOf(tasks.map(({ uses }) => uses)));
  }

  *dependencies(): Generator<[earlier: Span, later: Span]> {
    for (const [node, before] of this.edges.entries()) {
      for (const other of before) yield [this.spans[other] as Span, this.spans[node] as Span];
    }
  }

  /** The critical path: the chain of dependent tasks whose durations have the greatest sum. */
  longestChain(): Span[] {
    const chains: Chain[] = [];
    for (const [node, span] of this.spans.entries()) {
      const before = longest((this.edges[node] as number[]).map((other) => chains[other] as Chain));
      chains.push({ last: span, before, time: (before?.time ?? 0) + (span.endMs - span.startMs) });
    }
    const spans: Span[] = [];
    for (let chain = longest(chains); chain; chain = chain.before) spans.push(chain.last);
    return spans.reverse();
  }
}

interface Chain {
  readonly last: Span;
  readonly before: Chain | undefined;
  readonly time: number;
}

function longest(chains: readonly Chain[]): Chain | undefined {
  return chains.reduce(
    (best: Chain | undefined, chain) => (best && best.time > chain.time ? best : chain),
    undefined,
  );
}
