import { spawnSync } from 'node:child_process';
import { ExecPlace } from 'execplace';
import { describe, expect, test } from 'vitest';
import { host, newScheduler } from '../../support/fixtures.js';
import { namesOf, traced, traceOf } from '../../support/tracing.js';

const device = ExecPlace.device(0);
/** Without a sanitizer's runtime, which would report on Graphviz's own threads. */
const dot = (flag, input) =>
  spawnSync('dot', [flag], { input, encoding: 'utf8', env: { ...process.env, LD_PRELOAD: undefined } });
const hasGraphviz = dot('-V', '').status === 0;

const eventsOf = (trace, ...phases) =>
  JSON.parse(trace.toPerfetto()).traceEvents.filter(({ ph }) => phases.includes(ph));

function textsInSvg(svg) {
  const named = { amp: '&', lt: '<', gt: '>', quot: '"' };
  const decode = (_, entity) => named[entity] ?? String.fromCodePoint(Number(entity.slice(1)));
  return Array.from(svg.matchAll(/<text[^>]*>(.*)<\/text>/g), ([, text]) =>
    text.replace(/&(#?\w+);/g, decode),
  );
}

const x = {};
const sample = traceOf([
  {
    name: 'upload',
    kind: 'copy',
    task: undefined,
    bytes: 64,
    place: device,
    stream: 0,
    startMs: 0,
    endMs: 1,
  },
  { name: 'first', place: device, stream: 1, startMs: 1, endMs: 2.0000004, writes: [x] },
  { name: 'long', startMs: 3, endMs: 6, reads: [x] },
  { name: 'beside', startMs: 4, endMs: 5, reads: [x] },
  { name: 'later', startMs: 7, endMs: 8 },
]);

test('for Perfetto, a place is a process and a stream is a thread, and overlapping host tasks get a row each', () => {
  const titles = eventsOf(sample, 'M');
  const titleOf = (pid, tid) => titles.find((each) => each.pid === pid && each.tid === tid).args.name;
  const rows = eventsOf(sample, 'X').map(({ pid, tid, cat, name, ts, dur, args }) => [
    `${titleOf(pid)}, ${titleOf(pid, tid)} (${tid}): ${cat} ${name}`,
    ts,
    dur,
    args,
  ]);
  expect(rows).toEqual([
    ['device 0, stream 0 (3): copy upload', 0, 1000, { bytes: 64 }],
    ['device 0, stream 1 (4): task first', 1000, 1000, { task: 2 }],
    ['the host place, tasks (5): task long', 3000, 3000, { task: 3 }],
    ['the host place, tasks (6): task beside', 4000, 1000, { task: 4 }],
    ['the host place, tasks (5): task later', 7000, 1000, { task: 5 }],
  ]);
});

test('for Perfetto, a dependency is a flow whose ends lie within its tasks', () => {
  const slices = eventsOf(sample, 'X');
  const ends = eventsOf(sample, 's', 'f').map(({ id, ph, tid, ts }) => {
    const { name } = slices.find((slice) => slice.tid === tid && slice.ts < ts && ts < slice.ts + slice.dur);
    return `${id} ${ph} ${name}`;
  });
  expect(ends).toEqual(['1 s first', '1 f long', '2 s first', '2 f beside']);
});

test('DOT has the tasks, coloured by place, and marks the critical path', () => {
  expect(sample.toDot().split('\n').slice(2)).toEqual([
    String.raw`  1 [label="first\n#2 at device 0\n1.000 ms", fillcolor=1, color="#d62728", penwidth=2];`,
    String.raw`  2 [label="long\n#3 at the host place\n3.000 ms", fillcolor=2, color="#d62728", penwidth=2];`,
    String.raw`  3 [label="beside\n#4 at the host place\n1.000 ms", fillcolor=2];`,
    String.raw`  4 [label="later\n#5 at the host place\n1.000 ms", fillcolor=2];`,
    '  1 -> 2 [color="#d62728", penwidth=2];',
    '  1 -> 3;',
    '}',
    '',
  ]);
});

describe.each([
  { name: '"]; 7 -> 8; 9 [label="', inDot: String.raw`\"]; 7 -> 8; 9 [label=\"` },
  { name: 'ends in \\', inDot: 'ends in \\\\' },
  { name: String.raw`\N \G \E \l \"`, inDot: String.raw`\\N \\G \\E \\l \\\"` },
  { name: '</script><script>alert(1)</script><!--' },
  { name: '&lt; &#65; &', inDot: '&amp;lt; &amp;#65; &amp;' },
  { name: 'a\nb\r\0c\x1b[0m\x85', shown: 'a␊b␍␀c␛[0m\ufffd' },
  { name: '\udc00 🙂 \ud800', shown: '\ufffd 🙂 \ufffd', inJson: '\ufffd 🙂 \ufffd' },
  { name: '__proto__' },
  { name: "$& $' {a|b}", inDot: "$&amp; $' {a|b}" },
  { name: `${'w'.repeat(198)}🙂 and more`, shown: `${'w'.repeat(198)}\ufffd…` },
])('the awkward name %#', ({ name, shown = name, inDot = shown, inJson = name }) => {
  function traceIt() {
    const scheduler = newScheduler();
    const token = scheduler.token();
    return traced(scheduler, () => {
      for (const place of [device, host]) scheduler.on(place, { name }).run([token.readWrite()], () => {});
    });
  }

  test('stays text in every export', async () => {
    const trace = await traceIt();
    expect(namesOf(trace.spans)).toEqual([name, name]);
    expect(trace.toGraphology().mapNodes((_, attributes) => attributes.name)).toEqual([name, name]);
    expect(namesOf(eventsOf(trace, 'X'))).toEqual([inJson, inJson]);
    expect(trace.toPerfetto()).not.toContain('<');
    expect(trace.toDot()).toContain(`\n  0 [label="${inDot}\\n#1 at device 0\\n`);
  });

  test.skipIf(!hasGraphviz)('is drawn as it is by Graphviz', async () => {
    const input = (await traceIt()).toDot();
    const { status, stdout } = dot('-Tsvg', input);
    const lines = textsInSvg(stdout);
    expect([status, lines.length, lines[0], lines[3]]).toEqual([0, 6, shown, shown]);
  });
});

test('a body whose name is no string is anonymous', async () => {
  const scheduler = newScheduler();
  const body = Object.defineProperty(() => {}, 'name', { value: Object.create(null) });
  const trace = await traced(scheduler, () =>
    [device, host].map((place) => scheduler.on(place).run([], body)),
  );
  expect(namesOf(trace.spans)).toEqual(['anonymous', 'anonymous']);
});
