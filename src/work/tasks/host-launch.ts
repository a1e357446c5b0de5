import { addon, type HostKernelInfo } from '../../../native/binding.js';
import { CommandWriter, type Geometry } from '../../../native/commands.js';
import { DataPlace } from '../../../places/data-place.js';
import type { Job } from '../../core/job.js';
import { RetryAfter } from '../../core/plan-result.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { isEmpty } from '../kernels/geometry.js';
import { HostTask, slabsOf } from './host-task.js';
import type { SubmitContext } from './submit-context.js';

/** The action of a kernel's launch at the host place, where it runs on the CPU. */
export class HostLaunch extends HostTask {
  readonly code: KernelCode;
  readonly geometry: Geometry;
  readonly givenName: string | undefined;

  /** Throws if the kernel has no source to compile for the CPU. */
  constructor(context: SubmitContext, kernel: KernelCode, geometry: Geometry, name: string | undefined) {
    super(context, kernel.name, name);
    kernel.sourceForHost();
    this.code = kernel;
    this.geometry = geometry;
    this.givenName = name;
  }

  override precondition(job: Job): RetryAfter | undefined {
    return this.code.onHost ? super.precondition(job) : new RetryAfter(this.code.buildForHost());
  }

  protected async execute({ accesses, args }: Job): Promise<void> {
    if (isEmpty(this.geometry)) return;
    const { handle } = this.code.onHost as HostKernelInfo;
    const commands = new CommandWriter();
    const start = commands.launch(0, this.geometry, this.code.signature);
    writeArguments(this.code.signature, args, DataPlace.host(), commands.words, start);
    await addon.runOnHost(handle, commands.written, slabsOf(accesses));
  }
}
