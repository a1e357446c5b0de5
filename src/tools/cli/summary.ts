import { OVERVIEW_COLUMNS, overallVerdictOn, overviewRowsOf } from '../lab/result/overview.js';
import { ratesOf, splitByRate, trialsOf } from '../lab/result/rates.js';
import type { SweepResult } from '../lab/result/result.js';
import { COLUMNS, cellsOf } from '../lab/result/table.js';
import { type Verdict, verdictOn } from '../lab/result/verdict.js';
import { rateName, SIMULATED } from '../lab/result/wording.js';
import { aligned } from './terminal.js';

/** A sweep's tables and verdicts, as lines for a terminal. */
export function summaryOf(result: SweepResult): string[] {
  const lines = ratesOf(result).length === 1 ? linesOfRate(result) : linesOfRates(result);
  return result.simulated ? [...lines, SIMULATED] : lines;
}

function linesOfRate(result: SweepResult): string[] {
  const rows = [COLUMNS, ...trialsOf(result).map((trial) => cellsOf(result, trial))];
  return [
    ...aligned(rows, (column) => column > 0 && column < COLUMNS.length - 1),
    '',
    ...linesOf(verdictOn(result)),
  ];
}

function linesOfRates(result: SweepResult): string[] {
  const rows = overviewRowsOf(result);
  return [
    ...splitByRate(result).flatMap((single) => [
      `At ${rateName(single.settings.rate)}:`,
      ...linesOfRate(single),
      '',
    ]),
    ...(rows.length > 0 ? [...aligned([OVERVIEW_COLUMNS, ...rows], (column) => column > 1), ''] : []),
    ...linesOf(overallVerdictOn(result)),
  ];
}

function linesOf({ headline, detail, caveats }: Verdict): string[] {
  return [`${headline}.`, detail, ...caveats];
}
