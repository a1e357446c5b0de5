import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import { counter, host, newScheduler } from '../../support/fixtures.js';
import { namesOf, traced, traceOf } from '../../support/tracing.js';

const device = ExecPlace.device(0);

const edgesIn = (graph) =>
  Array.from(
    graph.edgeEntries(),
    (edge) => `${edge.sourceAttributes.name} ${edge.targetAttributes.name}`,
  ).sort();

test('the graph has a node for each task, and the edges of its data that no others imply', async () => {
  const scheduler = newScheduler();
  const [x, y, z] = [counter(scheduler), counter(scheduler), counter(scheduler)];
  const run = (place, name, ...accesses) => scheduler.on(place, { name }).run(accesses, () => {});
  const trace = await traced(scheduler, () => {
    run(device, 'source', x.readWrite());
    run(host, 'left', x.read(), y.readWrite());
    run(device, 'right', x.read(), z.readWrite());
    run(device, 'join', x.read(), y.read(), z.read());
    run(host, 'overwrite', x.write());
    run(device, 'apart');
  });

  const graph = trace.toGraphology();
  expect(edgesIn(graph)).toEqual([
    'join overwrite',
    'left join',
    'right join',
    'source left',
    'source right',
  ]);
  expect(graph.order).toBe(6);
  graph.forEachNode((key, attributes) => expect(attributes).toEqual(trace.spans[key]));
  const [first] = graph.nodes();
  graph.setNodeAttribute(first, 'name', 'changed');
  expect(trace.toGraphology().getNodeAttribute(first, 'name')).not.toBe('changed');
});

test('a set parts the tasks before it from those after it', async () => {
  const scheduler = newScheduler();
  const x = counter(scheduler);
  const run = (name) => scheduler.on(device, { name }).run([x.readWrite()], () => {});
  const trace = await traced(scheduler, () => {
    run('a');
    run('b');
    x.set(Int32Array.of(1));
    run('c');
    run('d');
  });
  expect(edgesIn(trace.toGraphology())).toEqual(['a b', 'c d']);
});

test('the critical path has the most time, though another has more tasks or ends later', () => {
  const [x, y, z] = [{}, {}, {}];
  const trace = traceOf([
    { name: 'source', startMs: 0, endMs: 1, writes: [x] },
    { name: 'slow', startMs: 1, endMs: 6, reads: [x], writes: [y] },
    { name: 'quick', startMs: 1, endMs: 2, reads: [x], writes: [z] },
    { name: 'quick again', startMs: 7, endMs: 8, writes: [z] },
    { name: 'join', startMs: 8, endMs: 10, reads: [y, z] },
    { name: 'late', startMs: 20, endMs: 27 },
    { name: 'long copy', kind: 'copy', startMs: 0, endMs: 30 },
  ]);
  const { spans, durationMs } = trace.criticalPath();
  expect([namesOf(spans), durationMs]).toEqual([['source', 'slow', 'join'], 8]);
  expect(trace.spans).toContain(spans[0]);
});

test('a path of 100,000 tasks is found whole', () => {
  const writes = [{}];
  const trace = traceOf(
    Array.from({ length: 100_000 }, (_, startMs) => ({ startMs, endMs: startMs + 1, writes })),
  );
  expect(trace.criticalPath().durationMs).toBe(100_000);
});

test("a place's times count overlapping spans once, and copies apart", () => {
  const trace = traceOf([
    { place: device, startMs: 1, endMs: 5 },
    { place: device, startMs: 2, endMs: 3 },
    { place: device, startMs: 4, endMs: 6 },
    { place: device, startMs: 8, endMs: 9 },
    { place: device, kind: 'copy', startMs: 5, endMs: 8 },
    { place: host, startMs: 0, endMs: 2 },
  ]);
  expect(trace.places).toEqual([
    { place: host, busyMs: 2, copyingMs: 0 },
    { place: device, busyMs: 6, copyingMs: 3 },
  ]);
});

test('an empty trace has empty answers', async () => {
  const trace = await traced(newScheduler(), () => {});
  expect(trace).toMatchObject({ spans: [], places: [], truncated: false, untimed: 0 });
  expect(trace.criticalPath()).toEqual({ spans: [], durationMs: 0 });
  expect(trace.toGraphology().order).toBe(0);
  expect(JSON.parse(trace.toPerfetto()).traceEvents).toEqual([]);
  expect(trace.toDot()).not.toContain('label');
});
