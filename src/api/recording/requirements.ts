import type { ContextPlace } from '../../../places/context-place.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { checkUsable } from '../../core/data/usability.js';
import type { KernelCode } from '../../work/kernels/code.js';
import type { Runtime } from '../runtime.js';

/** All that a graph uses and the program can close. */
export interface Requirements {
  readonly runtime: Runtime;
  readonly places: readonly ContextPlace[];
  readonly kernels: readonly KernelCode[];
  readonly accesses: readonly DataAccess[];
}

export function checkRequirements(
  { runtime, places, kernels, accesses }: Requirements,
  needsContents: boolean,
): void {
  runtime.checkOpen();
  for (const place of places) place.checkOpen();
  for (const kernel of kernels) kernel.checkOpen();
  for (const { data, reads } of accesses) {
    if (data.usableBy === undefined) checkUsable(data, needsContents && reads);
  }
}
