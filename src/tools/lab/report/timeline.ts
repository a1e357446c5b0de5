// What ran at each place of a trial while a few requests came in.
import { type AnyTrial, type Interval, TIMELINE_PLACES, type TimelineSpan } from '../result/result.js';
import { duration } from '../result/wording.js';
import { html, type Markup } from './html.js';
import { labelsBelow, largest, linearScale, percentage, type Scale, verticalGrid, xOf } from './plot.js';
import { type SeriesByName, slowestSeries, type TaskSeries } from './tasks.js';

interface Bar extends Interval {
  readonly colour: string;
  readonly title: string;
}

const ROW_HEIGHT = 11;
/** The limit on rows for each group of bars. Bars that need more are drawn over the last row. */
const MOST_ROWS = 6;
/** The narrowest bar, as a fraction of the plot's width, so that the shortest task still shows. */
const LEAST_WIDTH = 0.002;

export function timelineLegend(series: readonly TaskSeries[]): Markup {
  const keys = [
    { colour: 'request', name: 'request, from arrival to answer' },
    ...slowestSeries(series, 4),
    { colour: 'copy', name: 'copy' },
  ];
  return html`<p class="legend">${keys.map(({ colour, name }) => html`<span class="name ${colour}">${name}</span>`)}</p>`;
}

export function timeline(trial: AnyTrial, series: SeriesByName): Markup {
  const { requests, spans } = trial.timeline;
  const x = linearScale(0, largest([...requests, ...spans].map(({ endMs }) => endMs)), 5);
  const titles = {
    urgent: `Urgent, ${trial.urgent.sms} SMs`,
    bulk: `Bulk, ${trial.bulk.sms} SMs`,
    device: 'Whole device',
    host: 'Host',
  };

  const places = TIMELINE_PLACES.map((place) => {
    const here = spans.filter((span) => span.place === place);
    return here.length > 0 && band(titles[place], x, groupsOf(here, series));
  });
  const waits = requests.map((request) => ({ ...request, colour: 'request', title: 'request' }));
  return html`<div class="timeline">
    ${band('Requests', x, [waits])}${places}
    <span></span><svg height="1">${labelsBelow({ ...x, label: (ms) => (ms === 0 ? '0' : duration(ms)) })}</svg>
  </div>`;
}

/** Groups the spans into urgent tasks, bulk tasks, other tasks and copies. Each group gets rows of its own. */
function groupsOf(spans: readonly TimelineSpan[], series: SeriesByName): Bar[][] {
  const bars = spans.map((span) => {
    const { kind, name, place, stream } = span;
    const named = series.get(name) ?? [];
    const task = named.find(({ role }) => role === place) ?? named[0];
    const colour = kind === 'copy' ? 'copy' : (task?.colour ?? 'unsplit');
    return { ...span, colour, title: stream === null ? name : `${name}, stream ${stream}` };
  });
  return ['urgent', 'bulk', 'unsplit', 'copy'].map((group) =>
    bars.filter(({ colour }) => colour.startsWith(group)),
  );
}

function band(title: string, x: Scale, groups: readonly Bar[][]): Markup {
  const rows = groups.flatMap(stack);
  const rects = rows.map((row, index) =>
    row.map(({ startMs, endMs, colour, title }) => {
      const width = percentage(Math.max(x.fractionOf(endMs) - x.fractionOf(startMs), LEAST_WIDTH));
      return html`<rect class="bar ${colour}" x="${xOf(x, startMs)}" y="${4 + index * ROW_HEIGHT}" width="${width}" height="${ROW_HEIGHT - 2}"><title>${title}: ${duration(endMs - startMs)}</title></rect>`;
    }),
  );
  return html`<span class="note">${title}</span>
    <svg class="band" height="${6 + Math.max(rows.length, 1) * ROW_HEIGHT}" role="img" aria-label="${title}">${verticalGrid(x)}${rects}</svg>`;
}

/** Puts each bar into the first row that is free at the bar's start. */
function stack(bars: readonly Bar[]): Bar[][] {
  const rows: Bar[][] = [];
  for (const bar of bars.toSorted((a, b) => a.startMs - b.startMs)) {
    const free = rows.find((row) => (row.at(-1) as Bar).endMs <= bar.startMs) ?? rows[MOST_ROWS - 1];
    if (free) free.push(bar);
    else rows.push([bar]);
  }
  return rows;
}
