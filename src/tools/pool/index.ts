export type { JobContext, JobModule } from './job-module.js';
export type { MapOptions, PoolOptions } from './options.js';
export { ProcessPool } from './process-pool.js';
