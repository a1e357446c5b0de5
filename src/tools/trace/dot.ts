// The task graph in Graphviz's language.
import { labelOf, titlesOf } from './label.js';
import type { TaskGraph } from './task-graph.js';
import type { Span, Trace } from './trace.js';

/** The size of Graphviz's scheme pastel28, from which each place gets a colour. */
const COLOURS = 8;
const CRITICAL = 'color="#d62728", penwidth=2';

export function toDot({ spans, places, truncated }: Trace, tasks: TaskGraph): string {
  const keys = new Map(spans.map((span, index) => [span, index]));
  const colours = new Map(places.map(({ place }, index) => [place, (index % COLOURS) + 1]));
  const titles = titlesOf(places, labelOf);
  const path = tasks.longestChain();
  const nextOnPath = new Map(path.map((span, index) => [span, path[index + 1]]));

  const lines = ['node [shape=box, style="rounded,filled", colorscheme=pastel28, fontname="sans-serif"]'];
  if (truncated) lines.push('label="The trace reached maxSpans, and later tasks are left out"');
  for (const span of tasks.spans) {
    const attributes = `fillcolor=${colours.get(span.place)}${nextOnPath.has(span) ? `, ${CRITICAL}` : ''}`;
    lines.push(
      `${keys.get(span)} [label="${textOf(span, titles.get(span.place) as string)}", ${attributes}]`,
    );
  }
  for (const [earlier, later] of tasks.dependencies()) {
    const attributes = nextOnPath.get(earlier) === later ? ` [${CRITICAL}]` : '';
    lines.push(`${keys.get(earlier)} -> ${keys.get(later)}${attributes}`);
  }
  return `digraph tasks {\n${lines.map((line) => `  ${line};\n`).join('')}}\n`;
}

function textOf({ name, task, startMs, endMs }: Span, place: string): string {
  return [labelOf(name), `#${task} at ${place}`, `${(endMs - startMs).toFixed(3)} ms`]
    .map(escaped)
    .join('\\n');
}

/** In a label, Graphviz expands escapes such as \N, and entities such as &lt;. */
function escaped(text: string): string {
  return text.replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;');
}
