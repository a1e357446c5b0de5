import { basename, resolve } from 'node:path';
import { ExecPlaceError } from '../../../../native/errors.js';
import { report } from '../../lab/report/report.js';
import { finishedCountOf, plannedCountOf, ratesOf } from '../../lab/result/rates.js';
import type { SweepResult } from '../../lab/result/result.js';
import { SIMULATED } from '../../lab/result/wording.js';
import { checkSweepOptions, DEFAULTS, type SweepProgress } from '../../lab/sweep/options.js';
import type { Invocation } from '../arguments.js';
import { EXIT, exitCodeOfError, exitCodeOfResult, exitCodeOfSignal } from '../exit-codes.js';
import { Output, readText, stemOf } from '../files.js';
import { supervise } from '../runner/supervisor.js';
import { summaryOf } from '../summary.js';
import { print, printError, printJson, printStatus } from '../terminal.js';

export async function runSweep(invocation: Invocation): Promise<number> {
  const {
    file,
    out = 'sweep',
    json,
    p99Ms,
    sms,
    rate,
    requests,
    timeoutMs = DEFAULTS.timeoutMs,
  } = invocation;
  const options = { name: basename(file), p99Ms, sms, rate, requests, timeoutMs };
  checkSweepOptions(options);
  await readText(file);
  const data = await Output.prepare(`${stemOf(out)}.json`);
  const page = await Output.prepare(`${stemOf(out)}.html`);

  // The files are written after every trial, so no finished trial is lost, whatever ends the sweep.
  let latest: SweepResult | undefined;
  let saving = Promise.resolve<ExecPlaceError | undefined>(undefined);
  function save(result: SweepResult): void {
    latest = result;
    saving = saving
      .then(() => data.write(`${JSON.stringify(result)}\n`))
      .then(() => page.write(report(result)))
      .then(
        () => undefined,
        (error) => error,
      );
  }

  const outcome = await supervise({ path: resolve(file), options }, (progress) => {
    printProgress(progress);
    if (progress.result.trials.length > 0) save(progress.result);
  });
  if ('result' in outcome) save(outcome.result);
  const saveError = await saving;

  if (latest && json) printJson(latest);
  else if (latest) print(summaryOf(latest));
  if (saveError) printError(saveError, false);
  else if (latest) printStatus(`Wrote ${data.path} and ${page.path}`);

  if ('result' in outcome) return saveError ? EXIT.failed : exitCodeOfResult(outcome.result);
  const error =
    'error' in outcome ? outcome.error : new ExecPlaceError('ABORTED', `Stopped by ${outcome.signal}`);
  printError(error, json && !latest);
  if ('signal' in outcome) return exitCodeOfSignal(outcome.signal);
  return outcome.hasBegun ? EXIT.failed : exitCodeOfError(error);
}

function printProgress({ result, next }: SweepProgress): void {
  const { name, device, settings, simulated, trials } = result;
  if (trials.length === 0) {
    printStatus(
      `Sweeping ${name} on ${device.name}: ${settings.requests} requests a trial, ${ratesOf(result).join(' or ')} a second`,
    );
    if (simulated) printStatus(SIMULATED);
  }
  printStatus(`[${finishedCountOf(result) + 1}/${plannedCountOf(result)}] ${next}`);
}
