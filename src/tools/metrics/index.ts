export { type MetricsOptions, registerMetrics } from './register.js';
