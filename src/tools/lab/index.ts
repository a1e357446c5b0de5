export * from '../trace/index.js';
export { type DeviceInfo, type Installation, info, type Problem } from './info.js';
export { type ReportOptions, report } from './report/report.js';
export type {
  PreemptionTrial,
  RateResult,
  SweepResult,
  TaskTime,
  Timeline,
  TimelineSpan,
  Trial,
} from './result/result.js';
export type { SweepOptions, SweepProgress } from './sweep/options.js';
export { sweep } from './sweep/sweep.js';
export type { Workload } from './sweep/workload.js';
