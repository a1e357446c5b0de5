import { DirectedGraph } from 'graphology';
import { Described } from '../../../places/describing.js';
import type { Collected, Entry } from './collector.js';
import { toDot } from './dot.js';
import { toPerfetto } from './perfetto.js';
import { placeTimesOf } from './place-times.js';
import { TaskGraph } from './task-graph.js';
import type { CriticalPath, PlaceTimes, Span, Trace } from './trace.js';

/** The object behind `Trace`. */
export class TraceHandle extends Described implements Trace {
  readonly spans: readonly Span[];
  readonly places: readonly PlaceTimes[];
  readonly durationMs: number;
  readonly truncated: boolean;
  readonly untimed: number;
  readonly #entries: readonly Entry[];
  #taskGraph: TaskGraph | undefined;

  constructor({ entries, durationMs, truncated, untimed }: Collected) {
    super();
    const byStart = entries.toSorted((a, b) => a.span.startMs - b.span.startMs);
    this.spans = Object.freeze(byStart.map(({ span }) => span));
    this.places = Object.freeze(placeTimesOf(byStart));
    this.durationMs = durationMs;
    this.truncated = truncated;
    this.untimed = untimed;
    this.#entries = entries;
  }

  /** The spans of users' kernels and eager bodies, which preemption cannot cut. */
  static uncuttableSpansOf(trace: Trace): Span[] {
    return (trace as TraceHandle).#entries.filter(({ isUncuttable }) => isUncuttable).map(({ span }) => span);
  }

  get #tasks(): TaskGraph {
    this.#taskGraph ??= new TaskGraph(this.#entries);
    return this.#taskGraph;
  }

  criticalPath(): CriticalPath {
    const spans = this.#tasks.longestChain();
    return { spans, durationMs: spans.reduce((sum, { startMs, endMs }) => sum + (endMs - startMs), 0) };
  }

  toGraphology(): DirectedGraph<Span> {
    const keys = new Map(this.spans.map((span, index) => [span, index]));
    const graph = new DirectedGraph<Span>({ allowSelfLoops: false });
    for (const span of this.#tasks.spans) graph.addNode(keys.get(span), { ...span });
    for (const [earlier, later] of this.#tasks.dependencies())
      graph.addEdge(keys.get(earlier), keys.get(later));
    return graph;
  }

  toDot(): string {
    return toDot(this, this.#tasks);
  }

  toPerfetto(): string {
    return toPerfetto(this, this.#tasks);
  }

  override toString(): string {
    const count = this.spans.length;
    return `a trace of ${count} span${count === 1 ? '' : 's'} in ${this.durationMs.toFixed(3)} ms`;
  }
}
