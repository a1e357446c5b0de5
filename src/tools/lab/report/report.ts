import { checkOptions, checkPositive } from '../../../../places/validation.js';
import { checkResult } from '../result/check.js';
import { ratesOf, splitByRate, trialsOf } from '../result/rates.js';
import { featuredPartition, judged, recommendedTrial, statusOf } from '../result/recommendation.js';
import { type AnyTrial, FORMAT, type SweepResult } from '../result/result.js';
import { duration, figure, rateName, SIMULATED, trialTitle } from '../result/wording.js';
import { type Content, html, type Markup } from './html.js';
import { scalingPlots } from './scaling.js';
import { STYLE } from './style.js';
import { overview, summary } from './summary.js';
import { byName, type SeriesByName, seriesOf } from './tasks.js';
import { timeline, timelineLegend } from './timeline.js';
import { tradeOffPlot, tradeOffTable } from './trade-off.js';

export interface ReportOptions {
  /** Judges the trials by this target, in place of the sweep's own. */
  p99Ms?: number | undefined;
}

/** One HTML page that runs no script and loads nothing. The result is validated, so it may come from `JSON.parse`. */
export function report(result: SweepResult, options: ReportOptions = {}): string {
  checkOptions('report', options, ['p99Ms']);
  const p99Ms = options.p99Ms === undefined ? undefined : checkPositive('p99Ms', options.p99Ms);
  return `${page(judged(checkResult(result), p99Ms)).source}\n`;
}

function page(result: SweepResult): Markup {
  const { name, device, settings, simulated } = result;
  const rates = ratesOf(result);
  const body =
    rates.length === 1
      ? sectionsOf(result, true)
      : [
          overview(result),
          splitByRate(result).map((single, index) => [
            html`<h2 class="rate">At ${rateName(single.settings.rate)}</h2>`,
            sectionsOf(single, index === 0),
          ]),
        ];

  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta name="generator" content="${FORMAT}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <title>${name}: ${simulated && 'simulated '}execplace sweep</title>
      ${STYLE}
    </head>
    <body>
      <header>
        <span>execplace sweep of <b>${name}</b></span>
        <span><b>${device.name}</b> · ${device.sms} SMs · CUDA ${device.driver}</span>
      </header>
      ${simulated && html`<p class="warning">${SIMULATED}</p>`}
      ${body}
      <footer>
        Started ${result.startedAt}. In each trial ${settings.requests.toLocaleString('en-US')} requests were to arrive at
        random, ${rates.map(figure).join(' or ')} a second, and were timed from their arrival with tracing off. Task times and
        timelines come from short traced passes.
      </footer>
    </body>
    </html>`;
}

/** The sections of one rate. Tasks are timed with nothing else running, so their scaling is the same at every rate. */
function sectionsOf(result: SweepResult, hasScaling: boolean): Content {
  const series = seriesOf(result.trials);
  const section = (title: string, note: string, content: Content) =>
    html`<section><h2>${title}${result.simulated && ' (simulated)'}</h2><p class="note">${note}</p>${content}</section>`;
  const hollow = trialsOf(result).some(({ urgent }) => urgent.overloaded)
    ? ' A hollow point is overloaded.'
    : '';
  return [
    summary(result),
    section(
      'Latency against throughput',
      `Each point is the p99 of the urgent requests in one trial, and its stem ends at their p50.${hollow}`,
      html`<div class="halves">
        <div>${tradeOffPlot(result)}<p class="note">Bulk items a second</p></div>
        ${tradeOffTable(result)}
      </div>`,
    ),
    hasScaling &&
      section(
        'How each task scales with SMs',
        'Its time in one call, with nothing else running, against the SMs of its place. The dashed line is perfect scaling.',
        scalingPlots(series),
      ),
    section(
      'A timeline for each place',
      `A task's bar begins when its stream gets to it, so it includes any wait for SMs${result.preemption ? ', and any hold between its slices' : ''}.`,
      [timelineLegend(series), timelines(result, byName(series))],
    ),
  ];
}

/** One collapsible timeline for each trial, the featured one first. It starts open, as do those with no partition. */
function timelines(result: SweepResult, series: SeriesByName): Markup[] {
  const featured = recommendedTrial(result) ?? featuredPartition(result);
  const others = trialsOf(result).filter((trial) => trial !== featured);
  const isOpen = (trial: AnyTrial) => trial === featured || trial.arrangement !== 'partition';
  return (featured ? [featured, ...others] : others).map((trial) => {
    const note = [`p99 ${duration(trial.urgent.p99Ms)}`, statusOf(result, trial)].filter(Boolean).join(', ');
    return html`<details${isOpen(trial) && ' open'}>
      <summary><b>${trialTitle(trial)}</b> <span class="note">${note}</span></summary>
      ${timeline(trial, series)}
    </details>`;
  });
}
