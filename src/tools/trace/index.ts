export type { CriticalPath, PlaceTimes, Span, Trace, TraceOptions, Tracing } from './trace.js';
export { startTrace } from './tracing.js';
