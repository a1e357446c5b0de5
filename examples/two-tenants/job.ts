import type { Settings } from './settings.js';
import type { Photo } from './survey.js';
import type { FilterKernels } from './tenants/filter.js';

export interface Job {
  readonly photos: readonly Photo[];
  readonly kernels: FilterKernels;
  readonly settings: Settings;
}
