// The top of the report: the recommendation, and what it gains over no partition.

import type { SweepResult, Trial } from '../result/result.js';
import { bulkShareOf, featuredTrial, recommendedTrial, verdictOn } from '../result/verdict.js';
import { duration, percent, trialTitle } from '../result/wording.js';
import { html, type Markup } from './html.js';
import { colourOf } from './style.js';

/** With more SMs than this, a cell for each would be too thin to see. */
const MOST_CELLS = 256;

export function summary(result: SweepResult): Markup {
  const { headline, detail, caveats } = verdictOn(result);
  const featured = featuredTrial(result);
  const compared = result.trials.filter((trial) => trial.arrangement !== 'partition' || trial === featured);
  const recommended = recommendedTrial(result);
  return html`<section>
    <div class="halves">
      <div>
        <h1>${result.simulated && 'Simulated: '}${headline}</h1>
        <p>${detail}</p>
        ${caveats.length > 0 && html`<ul class="caveats">${caveats.map((caveat) => html`<li>${caveat}</li>`)}</ul>`}
      </div>
      <div class="tiles">${compared.map((trial) => trialCard(result, trial))}</div>
    </div>
    ${recommended && smStrip(recommended)}
  </section>`;
}

function trialCard(result: SweepResult, trial: Trial): Markup {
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
