// A trace in the Trace Event format. A place is a process there, a stream is a thread, and a dependency is a flow.
import { titlesOf, wellFormed } from './label.js';
import type { TaskGraph } from './task-graph.js';
import type { Span, Trace } from './trace.js';

/** The spans of one thread must not overlap, so concurrent host tasks get a row each. */
interface Row {
  readonly pid: number;
  readonly tid: number;
  readonly stream: number | undefined;
  endMs: number;
}

export function toPerfetto(trace: Trace, tasks: TaskGraph): string {
  const { truncated, untimed } = trace;
  // With every < escaped, the text is safe inside an HTML script element too.
  const events = Array.from(eventsOf(trace, tasks), (event) =>
    JSON.stringify(event).replaceAll('<', '\\u003c'),
  );
  const otherData = JSON.stringify({ truncated, untimed });
  return `{"displayTimeUnit":"ns","otherData":${otherData},"traceEvents":[\n${events.join(',\n')}\n]}\n`;
}

function* eventsOf({ spans, places }: Trace, tasks: TaskGraph): Generator<object> {
  const processes = new Map(places.map(({ place }, index) => [place, { pid: index + 1, rows: [] as Row[] }]));
  const titles = titlesOf(places, wellFormed);
  for (const [place, { pid }] of processes)
    yield { ph: 'M', pid, name: 'process_name', args: { name: titles.get(place) } };

  // Thread ids start after the process ids, since a thread with a process's id would be taken for its main thread.
  let lastTid = processes.size;
  const rowOf = new Map<Span, Row>();
  for (const span of spans) {
    const { kind, name, task, bytes, stream, startMs, endMs } = span;
    const { pid, rows } = processes.get(span.place) as { pid: number; rows: Row[] };
    let row = rows.find((each) => each.stream === stream && each.endMs <= startMs);
    if (!row) {
      row = { pid, tid: ++lastTid, stream, endMs };
      rows.push(row);
      const title = stream === undefined ? 'tasks' : `stream ${stream}`;
      yield { ph: 'M', pid, tid: row.tid, name: 'thread_name', args: { name: title } };
    }
    row.endMs = endMs;
    rowOf.set(span, row);
    const [ts, dur] = [nanoseconds(startMs) / 1000, (nanoseconds(endMs) - nanoseconds(startMs)) / 1000];
    yield { ph: 'X', pid, tid: row.tid, ts, dur, cat: kind, name: wellFormed(name), args: { task, bytes } };
  }

  // Each end of a flow binds to the span that encloses it.
  const flowEndIn = (span: Span) => {
    const { pid, tid } = rowOf.get(span) as Row;
    return {
      pid,
      tid,
      ts: nanoseconds((span.startMs + span.endMs) / 2) / 1000,
      cat: 'data',
      name: 'dependency',
    };
  };
  let id = 0;
  for (const [earlier, later] of tasks.dependencies()) {
    yield { ph: 's', id: ++id, ...flowEndIn(earlier) };
    yield { ph: 'f', id, bp: 'e', ...flowEndIn(later) };
  }
}

const nanoseconds = (milliseconds: number) => Math.round(milliseconds * 1e6);
