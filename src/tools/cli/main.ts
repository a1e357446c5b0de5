#!/usr/bin/env node
import { ExecPlaceError } from '../../../native/errors.js';
import { type Invocation, parseInvocation } from './arguments.js';
import { EXIT, exitCodeOfError } from './exit-codes.js';
import { HELP } from './help.js';
import { complain, print } from './terminal.js';

/** Each command is loaded when it is asked for, so that `--help` and `report` work without the addon. */
async function run(invocation: Invocation): Promise<number> {
  switch (invocation.command) {
    case 'help':
      print(HELP.split('\n'));
      return EXIT.done;
    case 'info':
      return (await import('./commands/info.js')).runInfo(invocation);
    case 'sweep':
      return (await import('./commands/sweep.js')).runSweep(invocation);
    case 'report':
      return (await import('./commands/report.js')).runReport(invocation);
  }
}

const args = process.argv.slice(2);
try {
  process.exitCode = await run(parseInvocation(args));
} catch (error) {
  // Any other is a bug of ours, and its stack is wanted.
  if (!(error instanceof ExecPlaceError)) throw error;
  complain(error, args.includes('--json'));
  process.exitCode = exitCodeOfError(error);
}
