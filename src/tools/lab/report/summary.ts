// The top of the report: the recommendation, and what it gains over no partition.

import { OVERVIEW_COLUMNS, overallVerdictOn, overviewRowsOf } from '../result/overview.js';
import { trialsOf } from '../result/rates.js';
import { bulkShareOf, featuredPartition, recommendedTrial } from '../result/recommendation.js';
import type { AnyTrial, SweepResult, Trial } from '../result/result.js';
import { type Verdict, verdictOn } from '../result/verdict.js';
import { duration, percent, trialTitle } from '../result/wording.js';
import { html, type Markup } from './html.js';
import { colourOf } from './style.js';

/** With more SMs than this, a cell for each would be too thin to see. */
const MOST_CELLS = 256;

/** `result` has one rate. */
export function summary(result: SweepResult): Markup {
  const featured = featuredPartition(result);
  const compared = trialsOf(result).filter(
    (trial) => trial.arrangement !== 'partition' || trial === featured,
  );
  const recommended = recommendedTrial(result);
  return html`<section>
    <div class="halves">
      ${verdictText(result, verdictOn(result))}
      <div class="tiles">${compared.map((trial) => trialCard(result, trial))}</div>
    </div>
    ${recommended?.arrangement === 'partition' && smStrip(recommended)}
  </section>`;
}

/** What comes before the summaries of several rates. */
export function overview(result: SweepResult): Markup {
  const rows = overviewRowsOf(result).map(
    (cells) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  const table = html`<div class="scrolls"><table>
    <thead><tr>${OVERVIEW_COLUMNS.map((column) => html`<th>${column}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
  </table></div>`;
  return html`<section>
    <div class="halves">${verdictText(result, overallVerdictOn(result))}${rows.length > 0 && table}</div>
  </section>`;
}

function verdictText({ simulated }: SweepResult, { headline, detail, caveats }: Verdict): Markup {
  return html`<div>
    <h1>${simulated && 'Simulated: '}${headline}</h1>
    <p>${detail}</p>
    ${caveats.length > 0 && html`<ul class="caveats">${caveats.map((caveat) => html`<li>${caveat}</li>`)}</ul>`}
  </div>`;
}

function trialCard(result: SweepResult, trial: AnyTrial): Markup {
  const share = bulkShareOf(result, trial);
  const bulk = share !== undefined && `, at ${percent(share)} bulk`;
  return html`<div class="${colourOf(trial)}">
    <span class="note">${trialTitle(trial)}</span>
    <b>${duration(trial.urgent.p99Ms)}</b>
    <span class="note">p99${trial.urgent.overloaded ? ', and growing' : bulk}</span>
  </div>`;
}

function smStrip({ urgent, bulk }: Trial): Markup {
  const perCell = Math.ceil((urgent.sms + bulk.sms) / MOST_CELLS);
  const cells = (sms: number, colour: string) =>
    Array.from({ length: Math.ceil(sms / perCell) }, () => html`<i class="${colour}"></i>`);
  return html`<div class="sms">${cells(urgent.sms, 'urgent0')}${cells(bulk.sms, 'bulk0')}</div>
    <p class="ends note"><span>Urgent: ${urgent.sms} SMs</span><span>Bulk: ${bulk.sms} SMs</span></p>`;
}
