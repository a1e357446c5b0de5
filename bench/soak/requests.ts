// A server's requests, each in a scope of its own. They pass through both partitions and the host.
import { ExecPlace, ExecPlaceError, type Scheduler, type Scope } from 'execplace';
import { Cell, checkMarks, type Step, writeMarks } from './cell.js';

export type Fate = 'served' | 'failed' | 'aborted';

/** Their numbers have no common factor, so every fate meets every size. */
const FATES: readonly Fate[] = ['served', 'served', 'failed', 'served', 'aborted'];
const BYTES = [128, 3 << 10, 20 << 10, 96 << 10];

export const REQUEST_CELLS = 3;

export interface Request {
  readonly serial: number;
  readonly places: readonly [ExecPlace, ExecPlace];
  readonly step: Step;
}

/** Rejects unless the request ends as it was meant to. */
export async function serve(scheduler: Scheduler, request: Request): Promise<Fate> {
  const fate = FATES[request.serial % FATES.length] as Fate;
  const controller = new AbortController();
  const scope = scheduler.scope({ signal: controller.signal });
  const answered = answer(scope, request, fate);
  if (fate === 'aborted') controller.abort(new Error('the client left'));
  try {
    await (fate === 'served' ? answered : expectRefusal(answered, fate));
  } finally {
    await scope.close();
  }
  return fate;
}

function answer(scope: Scope, { serial, places, step }: Request, fate: Fate): Promise<void> {
  const bytes = BYTES[serial % BYTES.length] as number;
  const input = new Cell(scope, bytes).set(serial);
  const middle = new Cell(scope, 2 * bytes).compute(scope.on(places[0]), step, input, 1);
  const { value } = middle;
  scope.on(ExecPlace.host()).run([middle.data.readWrite()], ([words]) => {
    if (fate === 'failed') throw new Error('the request is bad');
    checkMarks(words, value, "a host task's input");
    writeMarks(words, ~value);
  });
  middle.value = ~value;
  return new Cell(scope, bytes).compute(scope.on(places[1]), step, middle, 2).check("a request's answer");
}

async function expectRefusal(answered: Promise<void>, fate: Fate): Promise<void> {
  try {
    await answered;
  } catch (error) {
    const reason = fate === 'failed' ? 'the request is bad' : 'the client left';
    if (error instanceof ExecPlaceError && error.message.includes(reason)) return;
    throw error;
  }
  throw new Error(`A request that ${fate} gave an answer.`);
}
