// How the scheduler calls a Python body.
import { addon } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { Protocol } from '../../work/tasks/external-body.js';
import type { SubmitContext } from '../../work/tasks/submit-context.js';
import { CapturedCall, WarmUp } from './capture/actions.js';
import type { BoundFunction } from './function.js';
import { PythonThread } from './thread.js';

export function protocolOf(bound: BoundFunction): Protocol {
  const { name, isCaptured, resultOf } = bound.function.prepared;
  const protocol: Protocol = {
    name,
    code: bound.function,
    capturing: isCaptured
      ? {
          actionToRun: (context) => new CapturedCall(context, bound, protocol),
          actionToWarmUp: (context) => new WarmUp(context, bound),
        }
      : undefined,
    check(context) {
      checkPlace(bound, context);
      bound.checkOpen();
    },
    onSubmitted(job) {
      bound.retain();
      job.onOutcome(bound.release);
    },
    requestOnLane({ declared }, context, stream) {
      const thread = PythonThread.at(context);
      return [thread.id, bound.request(isCaptured ? 'warm' : 'run', stream, thread.tensorsOf(declared))];
    },
    callOnHost: ({ declared }, { core }) =>
      PythonThread.askAtHost(core, (thread) => bound.request('run', 0n, thread.tensorsOf(declared))),
    resultOf,
  };
  return protocol;
}

function checkPlace({ function: target }: BoundFunction, { tenant }: SubmitContext): void {
  const { tensors, isCaptured } = target.prepared;
  const refuse = (why: string) =>
    new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot run ${target} at ${tenant?.place ?? 'the host place'}: ${why}`,
    );
  if (tenant ? tensors === 'numpy' && !addon.describeDriver().isSimulator : tensors === 'cupy')
    throw refuse(`${tensors} has no arrays there`);
  if (isCaptured && !tenant) throw refuse('nothing is captured there. Make another body, without capture');
}
