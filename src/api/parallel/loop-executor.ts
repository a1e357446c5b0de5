// The way into a `parallelFor`. Every call is checked, and then finds the plan of an earlier call or makes a new one.
import { LRUCache } from 'lru-cache';
import { ExecPlaceError } from '../../../native/errors.js';
import { checkText } from '../../../places/validation.js';
import type { GeneratedKernels } from '../../work/kernels/generated.js';
import type { Task } from '../../work/tasks/task.js';
import { checkAliases, checkBindings, checkLoopShape } from './bindings.js';
import { type Launcher, type LoopServices, submitLoop } from './loop.js';
import type { LoopCall } from './loop-call.js';
import { checkLoopOptions } from './loop-options.js';
import { type Division, LoopPlan } from './loop-plan.js';
import type { LoopOptions } from './parallel-for.js';

const MOST_BODIES = 1024;
/** For one body. That is enough for the levels of a multigrid cycle, and few enough to search one by one. */
const MOST_PLANS = 16;

/** The plans of each body, the newest first. A use does not renew a body, since that would cost a tenth of the call. */
type PlanCache = LRUCache<string, LoopPlan[]>;

/** By the kernels that the plans refer to, and so one for each scheduler. */
const caches = new WeakMap<GeneratedKernels, PlanCache>();

/** The `parallelFor` of an executor or a grid. */
export class LoopExecutor {
  readonly #services: LoopServices;
  readonly #launchers: readonly Launcher[];
  readonly #division: Division;
  readonly #cache: PlanCache;

  constructor(services: LoopServices, launchers: readonly Launcher[], rounds = 1) {
    const { generated } = services.kernels;
    const places = launchers.map(({ smCount, isPreemptible }) => ({ smCount, isPreemptible }));
    this.#services = services;
    this.#launchers = launchers;
    this.#division = { places, rounds };
    if (!caches.has(generated)) caches.set(generated, new LRUCache({ max: MOST_BODIES }));
    this.#cache = caches.get(generated) as PlanCache;
  }

  parallelFor(shape: unknown, args: unknown, body: unknown, options: LoopOptions | undefined): Task<unknown> {
    const plans = this.#cache.peek(body as string);
    const earlier = plans?.[0];
    const { preamble, headers, name } = checkLoopOptions(options);
    const extents = checkLoopShape(shape);
    const bindings = checkBindings(args, earlier?.forms);
    const call: LoopCall = {
      shape: extents,
      bindings,
      hasAliases: checkAliases(bindings),
      body: earlier?.spec.body ?? checkText("parallelFor's body", body, true),
      preamble,
      headers,
      name,
    };
    this.#services.admission.checkOpen();
    if (this.#launchers.length > 1) checkShareable(call);
    const plan = this.#planFor(call, plans ?? this.#addBody(body as string));
    return submitLoop(this.#services, this.#launchers, plan, call);
  }

  #addBody(body: string): LoopPlan[] {
    const plans: LoopPlan[] = [];
    this.#cache.set(body, plans);
    return plans;
  }

  #planFor(call: LoopCall, plans: LoopPlan[]): LoopPlan {
    for (const plan of plans) if (plan.serves(call, this.#division)) return plan;
    const { kernels, isDebug } = this.#services;
    const plan = new LoopPlan(kernels.generated, call, this.#division, isDebug);
    if (plans.unshift(plan) > MOST_PLANS) plans.pop();
    return plan;
  }
}

function checkShareable({ shape: [rows], bindings }: LoopCall): void {
  for (const { kind, access } of rows === undefined ? [] : bindings) {
    if (kind !== 'data' || !access?.writes || access.data.shape[0] === rows) continue;
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `Cannot write ${access.data} in a grid: the places share the loop's ${rows} rows, so it must have as many`,
    );
  }
}
