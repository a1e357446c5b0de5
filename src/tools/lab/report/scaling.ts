// How each task scales with SMs: a small plot for each, in which perfect scaling is a straight line.
import { duration } from '../result/wording.js';
import { html, type Markup } from './html.js';
import { curve, logScale, type Point, plot, type Scale, xOf, yOf } from './plot.js';
import { slowestSeries, type TaskSeries } from './tasks.js';

const HEIGHT = 110;
const MOST_PER_ROLE = 12;

export function scalingPlots(series: readonly TaskSeries[]): Markup {
  if (series.length === 0) return html`<p class="note">The workload submitted no GPU task.</p>`;
  const shown = slowestSeries(series, MOST_PER_ROLE);
  const omitted = series.length - shown.length;
  return html`<div class="panels">${shown.map(panel)}</div>
    ${omitted > 0 && html`<p class="note">${omitted} faster ones are in the JSON.</p>`}`;
}

function panel({ role, name, colour, points }: TaskSeries): Markup {
  const [first, last] = [points[0], points.at(-1)] as [Point, Point];
  const ideal = [first, { x: last.x, y: (first.y * first.x) / last.x }];
  const x = smScale(points.map((point) => point.x));
  const y = logScale(
    [...points, ...ideal].map((point) => point.y),
    4,
  );
  const dots = points.map(
    (point) =>
      html`<circle class="point ${colour}" cx="${xOf(x, point.x)}" cy="${yOf(y, point.y)}" r="3.5"><title>${duration(point.y)} on ${point.x} SMs</title></circle>`,
  );
  const speedup =
    last !== first &&
    last.y > 0 &&
    ` · ${(first.y / last.y).toFixed(1)}× as fast on ${(last.x / first.x).toFixed(1)}× the SMs`;
  return html`<figure>
    <figcaption><b class="name ${colour}" title="${name}">${name}</b><span class="note">${role}${speedup}</span></figcaption>
    ${plot(`The time of ${name} against SMs`, HEIGHT, { ...x, label: String }, { ...y, label: duration }, [
      curve('ideal', x, y, ideal),
      curve(`curve ${colour}`, x, y, points),
      dots,
    ])}
  </figure>`;
}

/** A logarithmic scale, with ticks at the sizes that were tried, as far as there is room. The sizes must ascend. */
function smScale(sizes: readonly number[]): Scale {
  const [least, most] = [sizes[0], sizes.at(-1)] as [number, number];
  const fractionOf = (sms: number) =>
    least === most ? 0.5 : 0.05 + (0.9 * Math.log(sms / least)) / Math.log(most / least);
  const ticks = [most];
  for (const size of sizes.toReversed()) {
    if (fractionOf(ticks.at(-1) as number) - fractionOf(size) >= 0.18) ticks.push(size);
  }
  return { fractionOf, ticks };
}
