// Tasks at the host place.
import { addon, type HostKernelInfo } from '../../native/binding.js';
import { CommandWriter, type Geometry } from '../../native/commands.js';
import { DataPlace } from '../../places/data-place.js';
import type { ElementArray } from '../data/element-types.js';
import type { DataAccess } from '../data/state.js';
import type { HostTaskContext } from '../executor.js';
import { completionOf, type Mark } from '../issue/mark.js';
import { writeArguments } from '../kernels/arguments.js';
import type { KernelCode } from '../kernels/code.js';
import { isEmpty } from '../kernels/geometry.js';
import { commitWrite, copyFor, lateFailureOf } from '../plan/coherence.js';
import { type Body, type Origin, TaskJob, thrownByBody } from './task-job.js';

const host = DataPlace.host();

abstract class HostJob extends TaskJob {
  protected abstract execute(): Promise<unknown>;

  plan(): Promise<unknown> {
    return this.#runAfter(this.origin.runtime.planner.acquire(this.accesses, host, this.origin));
  }

  async #runAfter(needs: readonly Mark[]): Promise<unknown> {
    const { accesses, origin } = this;
    const arrivals = accesses.map((access) => copyFor(access, host)?.ready);
    await completionOf(needs);
    for (const [index, access] of accesses.entries()) {
      const failure = lateFailureOf(access, arrivals[index]);
      if (failure) throw failure;
    }

    const start = () => {
      this.hasStarted = true;
      for (const access of accesses) {
        if (access.writes) commitWrite(access.data, copyFor(access, host), undefined, undefined);
      }
      return this.execute();
    };
    return origin.runtime.hostQueue.add(start, { priority: origin.priority });
  }
}

class BodyContext implements HostTaskContext {
  #signal: AbortSignal | undefined;

  get signal(): AbortSignal {
    this.#signal ??= new AbortController().signal;
    return this.#signal;
  }
}

export class HostBodyJob extends HostJob {
  readonly #body: Body;

  constructor(origin: Origin, accesses: readonly DataAccess[], body: Body) {
    super(origin, accesses);
    this.#body = body;
  }

  protected get ownName(): string {
    return this.#body.name;
  }

  protected async execute(): Promise<unknown> {
    const body = this.#body;
    const views = this.accesses.map(viewOf);
    try {
      return await body(views as never, new BodyContext() as never);
    } catch (cause) {
      throw thrownByBody(cause);
    }
  }
}

function viewOf(access: DataAccess): ElementArray | undefined {
  const { element, bytes } = access.data;
  return element && new element.array(copyFor(access, host)?.block.view(bytes) ?? new ArrayBuffer(0));
}

export class HostLaunchJob extends HostJob {
  readonly #kernel: KernelCode;
  readonly #geometry: Geometry;
  readonly #values: readonly unknown[];

  constructor(
    origin: Origin,
    accesses: readonly DataAccess[],
    kernel: KernelCode,
    geometry: Geometry,
    values: readonly unknown[],
  ) {
    super(origin, accesses);
    this.#kernel = kernel;
    this.#geometry = geometry;
    this.#values = values;
  }

  protected get ownName(): string {
    return this.#kernel.name;
  }

  override obstacle(): Promise<unknown> | undefined {
    return this.#kernel.onHost ? super.obstacle() : this.#kernel.buildForHost();
  }

  protected async execute(): Promise<void> {
    if (isEmpty(this.#geometry)) return;
    const { signature, onHost } = this.#kernel;
    const commands = new CommandWriter();
    commands.launch(0, this.#geometry, signature.parameters.length, signature.words);
    writeArguments(commands, signature, this.#values, host);
    const slabs = this.accesses.flatMap((access) => copyFor(access, host)?.block.slab.info.handle ?? []);
    await addon.runOnHost(
      (onHost as HostKernelInfo).handle,
      commands.words.subarray(0, commands.length),
      slabs,
    );
  }
}
