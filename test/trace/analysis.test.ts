import { ExecPlace } from 'execplace';
import { expect, test } from 'vitest';
import { counter, host, newScheduler } from '../support/fixtures.js';
import { namesOf, traced, traceOf } from '../support/tracing.js';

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

  const graph = trace.toGraph();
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
  expect(trace.toGraph().getNodeAttribute(first, 'name')).not.toBe('changed');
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
  expect(edgesIn(trace.toGraph())).toEqual(['a b', 'c d']);
});

test('the critical path has the most time, though another has more tasks or ends later', () => {
  const [x, y, z] = [{}, {}, {}];
  const trace = traceOf([
    { name: 'source', start: 0, end: 1, writes: [x] },
    { name: 'slow', start: 1, end: 6, reads: [x], writes: [y] },
    { name: 'quick', start: 1, end: 2, reads: [x], writes: [z] },
    { name: 'quick again', start: 7, end: 8, writes: [z] },
    { name: 'join', start: 8, end: 10, reads: [y, z] },
    { name: 'late', start: 20, end: 27 },
    { name: 'long copy', kind: 'copy', start: 0, end: 30 },
  ]);
  const { spans, duration } = trace.criticalPath();
  expect([namesOf(spans), duration]).toEqual([['source', 'slow', 'join'], 8]);
  expect(trace.spans).toContain(spans[0]);
});

test('a path of 100,000 tasks is found whole', () => {
  const writes = [{}];
  const trace = traceOf(Array.from({ length: 100_000 }, (_, start) => ({ start, end: start + 1, writes })));
  expect(trace.criticalPath().duration).toBe(100_000);
});

test("a place's times count overlapping spans once, and copies apart", () => {
  const trace = traceOf([
    { place: device, start: 1, end: 5 },
    { place: device, start: 2, end: 3 },
    { place: device, start: 4, end: 6 },
    { place: device, start: 8, end: 9 },
    { place: device, kind: 'copy', start: 5, end: 8 },
    { place: host, start: 0, end: 2 },
  ]);
  expect(trace.places).toEqual([
    { place: host, busy: 2, copying: 0 },
    { place: device, busy: 6, copying: 3 },
  ]);
});

test('an empty trace has empty answers', async () => {
  const trace = await traced(newScheduler(), () => {});
  expect(trace).toMatchObject({ spans: [], places: [], isCut: false, untimed: 0 });
  expect(trace.criticalPath()).toEqual({ spans: [], duration: 0 });
  expect(trace.toGraph().order).toBe(0);
  expect(JSON.parse(trace.toPerfetto()).traceEvents).toEqual([]);
  expect(trace.toDot()).not.toContain('label');
});
