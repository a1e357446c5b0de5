import type { SweepResult } from '../lab/result/result.js';
import { COLUMNS, cellsOf } from '../lab/result/table.js';
import { verdictOn } from '../lab/result/verdict.js';
import { SIMULATED } from '../lab/result/wording.js';
import { aligned } from './terminal.js';

/** A sweep's table and verdict, as lines for a terminal. */
export function summaryOf(result: SweepResult): string[] {
  const { headline, detail, caveats } = verdictOn(result);
  const rows = [COLUMNS, ...result.trials.map((trial) => cellsOf(result, trial))];
  return [
    ...aligned(rows, (column) => column > 0 && column < COLUMNS.length - 1),
    '',
    `${headline}.`,
    detail,
    ...caveats,
    ...(result.simulated ? [SIMULATED] : []),
  ];
}
