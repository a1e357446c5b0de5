import type { Registry, RegistryContentType } from 'prom-client';
import { checkOptions, invalid } from '../../../places/validation.js';
import { Scheduler } from '../../api/scheduler.js';
import { BATCH_LABEL_NAMES } from './batch-metrics.js';
import { Exporter } from './exporter.js';
import { FAMILIES, type Labels } from './families.js';

export interface MetricsOptions {
  /**
   * Labels to add to each of the scheduler's series. Schedulers that share a registry must use the same label
   * names, and differ in at least one value.
   */
  labels?: Readonly<Record<string, string>> | undefined;
}

/** Prometheus keeps the names that start with two underscores, and `le` and `quantile`, for itself. */
const LABEL_NAME = /^(?!__)[a-zA-Z_]\w*$/;
const RESERVED = [
  ...new Set(FAMILIES.flatMap(({ labelNames }) => labelNames)),
  ...BATCH_LABEL_NAMES,
  'le',
  'quantile',
];

/** Has a prom-client registry read the scheduler's figures at each scrape, until the scheduler has closed. */
export function registerMetrics(
  scheduler: Scheduler,
  registry: Registry<RegistryContentType>,
  options: MetricsOptions = {},
): void {
  if (!(scheduler instanceof Scheduler))
    throw invalid("registerMetrics's first argument", 'a Scheduler', scheduler);
  // Not `instanceof`, since the program may have another copy of prom-client.
  if (typeof registry?.registerMetric !== 'function')
    throw invalid("registerMetrics's second argument", 'a Registry of prom-client', registry);
  checkOptions('registerMetrics', options, ['labels']);
  const labels = checkLabels(options.labels ?? {});
  scheduler.runtime.admission.checkOpen();
  Exporter.of(registry, Object.keys(labels)).add(scheduler.runtime, labels);
  // This starts the sampling of GPU time.
  scheduler.stats({ detailed: true });
}

function checkLabels(labels: unknown): Labels {
  if (Object.prototype.toString.call(labels) !== '[object Object]')
    throw invalid('labels', 'an object of strings', labels);
  const entries = Object.entries(labels as object);
  for (const [name, value] of entries) {
    if (!LABEL_NAME.test(name))
      throw invalid("A label's name", 'letters, digits and _, with no digit or __ at its start', name);
    if (RESERVED.includes(name)) throw invalid("A label's name", `none of ${RESERVED.join(', ')}`, name);
    if (typeof value !== 'string') throw invalid(`The label ${name}`, 'a string', value);
  }
  return Object.fromEntries(entries);
}
