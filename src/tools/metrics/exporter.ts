import { Counter, Gauge, type Histogram, type Registry, type RegistryContentType } from 'prom-client';
import { ExecPlaceError } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import type { Runtime } from '../../api/runtime.js';
import type { DetailedStats } from '../../support/stats.js';
import { BatchMetrics } from './batch-metrics.js';
import { FAMILIES, type Family, type Labels, PREFIX } from './families.js';

export type AnyRegistry = Registry<RegistryContentType>;

/** What an exporter uses of a scheduler. */
type Source = Pick<Runtime, 'admission' | 'batchers' | 'core' | 'isClosed'>;

interface Member {
  /** Weak, so that a registry keeps no scheduler alive. */
  readonly source: WeakRef<Source>;
  readonly labels: Labels;
  readonly endBatchSeries: () => void;
}

interface Reading {
  readonly labels: Labels;
  readonly stats: DetailedStats;
  readonly batchers: Source['batchers'];
}

/** Our metrics in one registry. A name can be registered only once, so all its schedulers share them. */
export class Exporter {
  static readonly #byRegistry = new WeakMap<AnyRegistry, Exporter>();

  /** Those that tell the schedulers apart, sorted. */
  readonly #labelNames: readonly string[];
  readonly #batchMetrics: BatchMetrics;
  readonly #metrics: Map<string, Counter | Gauge | Histogram>;
  /** By the values of their labels. */
  readonly #members = new Map<string, Member>();
  #readings: Reading[] | undefined;

  /** The registry's exporter. It gets a new one at first, and after it has been cleared. */
  static of(registry: AnyRegistry, labelNames: readonly string[]): Exporter {
    const known = Exporter.#byRegistry.get(registry);
    if (known && [...known.#metrics].some(([name, metric]) => registry.getSingleMetric(name) === metric))
      return known;

    const made = new Exporter(labelNames);
    const taken = [...made.#metrics.keys()].find((name) => registry.getSingleMetric(name));
    if (taken) throw refusal(`the registry has another metric named ${taken}`);
    for (const metric of made.#metrics.values()) registry.registerMetric(metric);
    Exporter.#byRegistry.set(registry, made);
    return made;
  }

  private constructor(labelNames: readonly string[]) {
    this.#labelNames = labelNames.toSorted();
    this.#batchMetrics = new BatchMetrics(this.#labelNames, () => this.#read());
    this.#metrics = new Map([
      ...FAMILIES.map((family) => [PREFIX + family.name, this.#metricFor(family)] as const),
      ...this.#batchMetrics.byName,
    ]);
  }

  /** A scheduler takes over the labels of one that has begun to close. */
  add(source: Source, labels: Labels): void {
    const names = Object.keys(labels).sort();
    if (`${names}` !== `${this.#labelNames}`)
      throw refusal(
        `the registry's schedulers have the labels ${show(this.#labelNames)}, and not ${show(names)}`,
      );
    if ([...this.#members.values()].some((member) => member.source.deref() === source))
      throw refusal('the registry has this scheduler already');
    const key = JSON.stringify(names.map((name) => labels[name]));
    if (this.#members.get(key)?.source.deref()?.admission.isOpen)
      throw refusal(`the registry has another scheduler with the labels ${show(labels)}. Give each its own`);
    this.#remove(key);
    const endBatchSeries = this.#batchMetrics.observe(source.batchers, labels);
    this.#members.set(key, { source: new WeakRef(source), labels, endBatchSeries });
  }

  #remove(key: string): void {
    this.#members.get(key)?.endBatchSeries();
    this.#members.delete(key);
  }

  #metricFor({ name, help, labelNames, samplesOf }: Family): Counter | Gauge {
    const collect = () => {
      metric.reset();
      for (const { labels, stats } of this.#read()) {
        for (const [own, value] of samplesOf(stats)) metric.inc({ ...labels, ...own }, value);
      }
    };
    const settings = {
      name: PREFIX + name,
      help,
      labelNames: [...this.#labelNames, ...labelNames],
      registers: [],
      collect,
    };
    const metric = name.endsWith('_total') ? new Counter(settings) : new Gauge(settings);
    return metric;
  }

  /** A scrape collects all metrics in one go, so they share one reading and agree with each other. */
  #read(): Reading[] {
    if (this.#readings) return this.#readings;
    this.#readings = [];
    queueMicrotask(() => {
      this.#readings = undefined;
    });
    for (const [key, { source, labels }] of this.#members) {
      const runtime = source.deref();
      if (runtime && !runtime.isClosed)
        this.#readings.push({ labels, stats: runtime.core.detailedStats(), batchers: runtime.batchers });
      else this.#remove(key);
    }
    return this.#readings;
  }
}

function refusal(why: string): ExecPlaceError {
  return new ExecPlaceError('INVALID_ARGUMENT', `Cannot register the scheduler's metrics: ${why}`);
}
