// The actions of `executor.copy`. Its job declares two accesses: a read of the source, and a write of the target.
import { addon } from '../../../native/binding.js';
import type { CommandWriter } from '../../../native/commands.js';
import { DataPlace } from '../../../places/data-place.js';
import { addressFor } from '../../core/data/accesses.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import type { Action, Job } from '../../core/job.js';
import type { CopyLaunch } from '../../core/launch.js';
import { PLANNED, type PlanResult } from '../../core/plan-result.js';
import type { QueueCounters } from '../../device/streams/queue-counters.js';
import type { ErrorScope } from '../../support/failure.js';
import { endOfLongTurn } from '../../support/turn.js';
import { HostTask } from './host-task.js';
import { describeTask, type GpuSubmitContext, type SubmitContext } from './submit-context.js';

const NAME = 'copy';

/** A copy at the host passes through a buffer of this size, which stays in the CPU's cache. */
const CHUNK_BYTES = 256 * 1024;

/** The data must have its memory. */
function rangesOf(declared: readonly DataAccess[], place: DataPlace) {
  const [source, target] = declared as [DataAccess, DataAccess];
  return { from: addressFor(source, place), to: addressFor(target, place), bytes: target.data.bytes };
}

/** The planner brings the source to the place, so this copy is always within one device's memory. */
export class GpuCopy implements Action {
  readonly counters: QueueCounters;
  readonly scope: ErrorScope | undefined;
  readonly launch: CopyLaunch;
  readonly #context: GpuSubmitContext;

  constructor(context: GpuSubmitContext) {
    const { counters, scope, name = NAME, tenant, priority } = context;
    const encode = (declared: readonly DataAccess[], commands: CommandWriter) => {
      const { from, to, bytes } = rangesOf(declared, tenant.dataPlace);
      if (bytes > 0) commands.copy(to, from, bytes);
      else commands.nothing();
    };
    this.counters = counters;
    this.scope = scope;
    this.launch = { kind: 'copy', name, tenant, priority, encode };
    this.#context = context;
  }

  plan(job: Job): PlanResult {
    const { launch } = this;
    const { planner, tracer } = this.#context.core;
    const timeline = planner.begin(job, this.#context);
    launch.encode(job.declared, timeline.commands);
    job.endsAt = timeline.advance();
    timeline.log.add(launch, job.number, timeline.planned);
    planner.commit(job.accesses, launch.tenant, job.endsAt);
    tracer?.planned('copy', job, launch.name, timeline);
    return PLANNED;
  }

  describe(job: Job): string {
    return describeTask(job, this.launch.name);
  }
}

/** Copies on this thread, and lets the event loop turn between chunks. */
export class HostCopy extends HostTask {
  constructor(context: SubmitContext) {
    super(context, NAME);
  }

  protected async execute({ declared }: Job): Promise<void> {
    const { from, to, bytes } = rangesOf(declared, DataPlace.host());
    const buffer = Buffer.allocUnsafe(Math.min(bytes, CHUNK_BYTES));
    for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      const chunk = buffer.subarray(0, bytes - offset);
      addon.copyOut(from + offset, chunk);
      addon.copyIn(to + offset, chunk);
      await endOfLongTurn();
    }
  }
}
