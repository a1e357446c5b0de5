import { basename, resolve } from 'node:path';
import { ExecPlaceError } from '../../../../native/errors.js';
import { report } from '../../lab/report/report.js';
import type { SweepResult } from '../../lab/result/result.js';
import { trialCountOf } from '../../lab/result/verdict.js';
import { SIMULATED } from '../../lab/result/wording.js';
import { DEFAULTS, type SweepProgress } from '../../lab/sweep/options.js';
import type { Invocation } from '../arguments.js';
import { EXIT, exitCodeOfError, exitCodeOfResult, exitCodeOfSignal } from '../exit-codes.js';
import { Output, readText, stemOf } from '../files.js';
import { supervise } from '../runner/supervisor.js';
import { summaryOf } from '../summary.js';
import { complain, print, printJson, tell } from '../terminal.js';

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
  await readText(file);
  const data = await Output.prepare(`${stemOf(out)}.json`);
  const page = await Output.prepare(`${stemOf(out)}.html`);

  // The files are written after every trial, so whatever ends the sweep loses none.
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

  const options = { name: basename(file), p99Ms, sms, rate, requests, timeoutMs };
  const ending = await supervise({ path: resolve(file), options }, (progress) => {
    announce(progress);
    if (progress.result.trials.length > 0) save(progress.result);
  });
  if ('result' in ending) save(ending.result);
  const unsaved = await saving;

  if (latest && json) printJson(latest);
  else if (latest) print(summaryOf(latest));
  if (unsaved) complain(unsaved, false);
  else if (latest) tell(`Wrote ${data.path} and ${page.path}`);

  if ('result' in ending) return unsaved ? EXIT.failed : exitCodeOfResult(ending.result);
  const error =
    'error' in ending ? ending.error : new ExecPlaceError('ABORTED', `Stopped by ${ending.signal}`);
  complain(error, json && !latest);
  if ('signal' in ending) return exitCodeOfSignal(ending.signal);
  return ending.hasBegun ? EXIT.failed : exitCodeOfError(error);
}

function announce({ result, next }: SweepProgress): void {
  const { name, device, settings, simulated, trials } = result;
  if (trials.length === 0) {
    tell(
      `Sweeping ${name} on ${device.name}: ${settings.requests} requests a trial, ${settings.rate} a second`,
    );
    if (simulated) tell(SIMULATED);
  }
  tell(`[${trials.length + 1}/${trialCountOf(result)}] ${next}`);
}
