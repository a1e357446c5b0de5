#!/usr/bin/env node
import { ExecPlaceError } from '../../../native/errors.js';
import { type Invocation, parseInvocation } from './arguments.js';
import { EXIT, exitCodeOfError } from './exit-codes.js';
import { HELP } from './help.js';
import { print, printError } from './terminal.js';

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
    case 'worker':
      return (await import('./commands/worker.js')).runWorker(invocation);
  }
}

async function main(args: string[]): Promise<void> {
  try {
    process.exitCode = await run(parseInvocation(args));
  } catch (error) {
    // Any other kind of error is a bug in execplace, so let Node.js print its stack.
    if (!(error instanceof ExecPlaceError)) throw error;
    printError(error, args.includes('--json'));
    process.exitCode = exitCodeOfError(error);
  }
}

// With a top-level await, bundling as CommonJS would fail before the command could say that it must not be bundled.
void main(process.argv.slice(2));
