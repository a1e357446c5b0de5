import type { ContextPlace } from '../../../places/context-place.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { checkUsable } from '../../core/data/usability.js';
import type { LaunchedKernel } from '../../core/launch.js';
import type { Admission } from '../submission/admission.js';

/** All that a recorded graph uses, and that the program can close. */
export interface Requirements {
  readonly admission: Admission;
  readonly places: readonly ContextPlace[];
  readonly kernels: readonly LaunchedKernel[];
  readonly accesses: readonly DataAccess[];
}

export function checkRequirements(
  { admission, places, kernels, accesses }: Requirements,
  needsContents: boolean,
): void {
  admission.checkOpen();
  for (const place of places) place.checkOpen();
  for (const kernel of kernels) kernel.checkOpen();
  for (const { data, reads } of accesses) {
    if (data.usableBy === undefined) checkUsable(data, needsContents && reads);
  }
}
