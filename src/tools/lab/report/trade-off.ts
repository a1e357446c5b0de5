// Latency against throughput: a plot with a point for each trial, and the same as a table.

import { trialsOf } from '../result/rates.js';
import { featuredPartition, recommendedTrial } from '../result/recommendation.js';
import type { AnyTrial, SweepResult } from '../result/result.js';
import { COLUMNS, cellsOf } from '../result/table.js';
import { duration, figure, trialTitle } from '../result/wording.js';
import { html, type Markup } from './html.js';
import { placeLabels } from './labels.js';
import { curve, largest, linearScale, logScale, plot, type Scale, xOf, yOf } from './plot.js';
import { colourOf } from './style.js';

const HEIGHT = 290;
/** The least width of the plot in each of the style sheet's layouts. */
const WIDTHS = { narrow: 220, wide: 420 };

export function tradeOffPlot(result: SweepResult): Markup {
  const trials = trialsOf(result);
  const { p99Ms } = result.settings;
  const rates = trials.map(({ bulk }) => bulk.perSecond);
  const margin = largest(rates) * 0.06 || 1;
  const x = linearScale(Math.max(Math.min(...rates) - margin, 0), largest(rates) + margin, 6);
  const latencies = trials.flatMap(({ urgent }) => [urgent.p50Ms, urgent.p99Ms]);
  const y = logScale(p99Ms === null ? latencies : [...latencies, p99Ms], 8);

  const partitions = trials.filter(({ arrangement }) => arrangement === 'partition');
  const frontier = partitions.map(({ urgent, bulk }) => ({ x: bulk.perSecond, y: urgent.p99Ms }));
  const recommended = recommendedTrial(result);
  return plot(
    'The p99 of urgent requests against bulk throughput',
    HEIGHT,
    { ...x, label: figure },
    { ...y, label: duration },
    [
      p99Ms !== null && targetMark(y, p99Ms),
      curve('curve urgent0', x, y, frontier),
      trials.map((trial) => trialMark(x, y, trial, trial === recommended)),
      labelLayers(result, x, y),
    ],
  );
}

function targetMark(y: Scale, p99Ms: number): Markup {
  const at = yOf(y, p99Ms);
  return html`<rect class="met" y="${at}" width="100%" height="${xOf(y, p99Ms)}"/>
    <line class="target" x2="100%" y1="${at}" y2="${at}"/>`;
}

function trialMark(x: Scale, y: Scale, trial: AnyTrial, isRecommended: boolean): Markup {
  const { p50Ms, p99Ms, overloaded } = trial.urgent;
  const [cx, p99Y, p50Y] = [xOf(x, trial.bulk.perSecond), yOf(y, p99Ms), yOf(y, p50Ms)];
  return html`<g class="${colourOf(trial)}">
    <title>${trialTitle(trial)}: p50 ${duration(p50Ms)}, p99 ${duration(p99Ms)}, ${figure(trial.bulk.perSecond)} items/s</title>
    <line class="stem" x1="${cx}" x2="${cx}" y1="${p99Y}" y2="${p50Y}"/>
    <circle class="foot" cx="${cx}" cy="${p50Y}" r="2.5"/>
    ${isRecommended && html`<circle class="halo" cx="${cx}" cy="${p99Y}" r="9"/>`}
    <circle class="${overloaded ? 'hollow' : 'point'}" cx="${cx}" cy="${p99Y}" r="5"/>
  </g>`;
}

function labelLayers(result: SweepResult, x: Scale, y: Scale): Markup[] {
  const featured = featuredPartition(result);
  const labels = trialsOf(result)
    .map((trial) => {
      const isSplit = trial.arrangement === 'partition';
      return {
        x: x.fractionOf(trial.bulk.perSecond),
        y: 1 - y.fractionOf(trial.urgent.p99Ms),
        text: isSplit ? `${trial.urgent.sms}${trial === featured ? ' SMs' : ''}` : trialTitle(trial),
        className: colourOf(trial),
        isNeeded: !isSplit || trial === featured,
      };
    })
    .sort((a, b) => Number(b.isNeeded) - Number(a.isNeeded));
  const { p99Ms } = result.settings;
  const target =
    p99Ms === null ? undefined : { y: 1 - y.fractionOf(p99Ms), text: `Target ${duration(p99Ms)}` };
  return Object.entries(WIDTHS).map(
    ([layout, width]) => html`<g class="${layout}">${placeLabels(labels, target, width, HEIGHT)}</g>`,
  );
}

export function tradeOffTable(result: SweepResult): Markup {
  const recommended = recommendedTrial(result);
  const rows = trialsOf(result).map(
    (trial) =>
      html`<tr class="${trial === recommended && 'recommended'}">${cellsOf(result, trial).map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  return html`<div class="scrolls"><table class="trials">
    <thead><tr>${COLUMNS.map((column) => html`<th>${column}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
  </table></div>`;
}
