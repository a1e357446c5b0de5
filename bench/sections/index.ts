import { batching } from './batching.js';
import { choice } from './choice.js';
import { cholesky } from './cholesky.js';
import { colocateOf } from './colocate.js';
import { frameworks } from './frameworks.js';
import { fresh } from './fresh.js';
import { fusion } from './fusion.js';
import { graphs } from './graphs.js';
import { growth } from './growth.js';
import { heat } from './heat.js';
import { latency } from './latency.js';
import { metg } from './metg.js';
import { metrics } from './metrics.js';
import { models } from './models.js';
import { payback } from './payback.js';
import { pipelines } from './pipelines.js';
import { poisson } from './poisson.js';
import { preemptionOf } from './preemption.js';
import { replay } from './replay.js';
import { scaling } from './scaling.js';
import { KERNELS, MODELS } from './sharing.js';
import { streaming } from './streaming.js';
import { transfers } from './transfers.js';
import { vectors } from './vectors.js';

const SHARING = {
  preemption: preemptionOf(MODELS),
  'preemption-kernels': preemptionOf(KERNELS),
  colocate: colocateOf(MODELS),
  'colocate-kernels': colocateOf(KERNELS),
};

export const SECTIONS = {
  graphs,
  latency,
  transfers,
  streaming,
  pipelines,
  choice,
  replay,
  fresh,
  metrics,
  scaling,
  growth,
  payback,
  metg,
  heat,
  vectors,
  fusion,
  poisson,
  frameworks,
  models,
  batching,
  ...SHARING,
  cholesky,
};
export type SectionName = keyof typeof SECTIONS;
export const SECTION_NAMES = Object.keys(SECTIONS) as SectionName[];
/** The sections that have a brief form. */
export const SHARING_NAMES = Object.keys(SHARING) as SectionName[];
