import { ExecPlaceError } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import { report } from '../../lab/report/report.js';
import { checkResult } from '../../lab/result/check.js';
import { judged } from '../../lab/result/recommendation.js';
import type { SweepResult } from '../../lab/result/result.js';
import { escapeControls } from '../../lab/result/wording.js';
import type { Invocation } from '../arguments.js';
import { exitCodeOfResult } from '../exit-codes.js';
import { Output, readText, stemOf } from '../files.js';
import { summaryOf } from '../summary.js';
import { print, printJson, printStatus } from '../terminal.js';

export async function runReport({ file, out = file, p99Ms, json }: Invocation): Promise<number> {
  const result = judged(parse(file, await readText(file)), p99Ms);
  const page = await Output.prepare(`${stemOf(out)}.html`);
  await page.write(report(result));

  if (json) printJson(result);
  else print(summaryOf(result));
  printStatus(`Wrote ${page.path}`);
  return exitCodeOfResult(result);
}

function parse(file: string, text: string): SweepResult {
  try {
    return checkResult(JSON.parse(text));
  } catch (cause) {
    const message =
      cause instanceof ExecPlaceError
        ? `Cannot use ${file}: ${cause.message}`
        : `${file} is not JSON: ${escapeControls(messageOf(cause))}`;
    throw new ExecPlaceError('INVALID_ARGUMENT', message, { cause });
  }
}
