// What users see of a trace.
import type { DirectedGraph } from 'graphology';
import type { ExecPlace } from '../../../places/exec-place.js';

export interface TraceOptions {
  /** Also marks each span as an NVTX range, if a profiler is attached. Defaults to false. */
  nvtx?: boolean | undefined;
  /** What comes after this many spans is left out. Defaults to 250,000. */
  maxSpans?: number | undefined;
}

/** A trace that is running. Disposing of it stops it. */
export interface Tracing extends AsyncDisposable {
  /** Waits for the work submitted so far. Its failures are left for `wait()` to report. */
  stop(): Promise<Trace>;
}

/** One task, one copy or fill, or one launch of a recorded graph. */
export type Span = {
  readonly kind: 'task' | 'copy' | 'graph';
  /** The executor's name, or else the kernel's or the body's. A copy names its direction and its data. */
  readonly name: string;
  /** The number that errors give the task, or a graph's first task. A copy has none. */
  readonly task: number | undefined;
  /** For a graph that spans places, that of its first node. */
  readonly place: ExecPlace;
  /** Tells a place's streams apart. The host has none. */
  readonly stream: number | undefined;
  /** Since the trace began. */
  readonly startMs: number;
  readonly endMs: number;
  /** The size of a copy. Other spans have none. */
  readonly bytes: number | undefined;
};

/** How much of the trace one place was in use. */
export interface PlaceTimes {
  readonly place: ExecPlace;
  /** For how long at least one task or graph ran there. */
  readonly busyMs: number;
  /** For how long at least one copy ran there. */
  readonly copyingMs: number;
}

export interface CriticalPath {
  /** Each depends on the one before it. */
  readonly spans: readonly Span[];
  /** The sum of their times, without the gaps between them. */
  readonly durationMs: number;
}

/** When each task and copy ran. */
export interface Trace {
  /** In the order of their starts. */
  readonly spans: readonly Span[];
  /** In the order of their first spans. */
  readonly places: readonly PlaceTimes[];
  /** From the start until the traced work was over. */
  readonly durationMs: number;
  /** Whether it reached `maxSpans`, and left work out. */
  readonly truncated: boolean;
  /** The operations that have no span because of a driver error. */
  readonly untimed: number;

  /** The chain of dependent tasks whose times have the greatest sum. */
  criticalPath(): CriticalPath;

  /** A new graph of the tasks and their dependencies. A node's key is its index in `spans`. */
  toGraphology(): DirectedGraph<Span>;

  /** The same for Graphviz, with the critical path in red. */
  toDot(): string;

  /** JSON in the Trace Event format, which ui.perfetto.dev opens. */
  toPerfetto(): string;
}
