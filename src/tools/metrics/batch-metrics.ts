// The metrics of batchers. Unlike the others, most of these are recorded as things happen.
import { Counter, exponentialBuckets, Gauge, Histogram } from 'prom-client';
import type { Batchers, BatchObserver, OpenBatcher } from '../../api/batching/batchers.js';
import { type Labels, PREFIX } from './families.js';

export const BATCH_LABEL_NAMES = ['batcher', 'code'];

const WAIT_BUCKETS = [
  1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10,
];

/** The open schedulers of one registry. */
type Members = () => readonly { readonly labels: Labels; readonly batchers: Batchers }[];

/** Batchers of one scheduler that have the same name, or none, share their series. */
const labelsOf = (labels: Labels, { name = '' }: OpenBatcher): Labels => ({ ...labels, batcher: name });

export class BatchMetrics {
  readonly byName = new Map<string, Counter | Gauge | Histogram>();
  readonly #sizes: Histogram;
  readonly #waits: Histogram;
  readonly #padding: Counter;
  readonly #refusals: Counter;

  /** Calling `members` ends the series of the schedulers that have closed, so each metric does so before it is read. */
  constructor(schedulerLabels: readonly string[], members: Members) {
    const add = <Metric extends Counter | Gauge | Histogram>(
      Class: new (settings: { name: string; help: string }) => Metric,
      name: string,
      help: string,
      more: object = {},
    ): Metric => {
      const usual = { labelNames: [...schedulerLabels, 'batcher'], registers: [], collect: members };
      const metric = new Class({ name: PREFIX + name, help, ...usual, ...more });
      this.byName.set(PREFIX + name, metric);
      return metric;
    };
    this.#sizes = add(Histogram, 'batch_size', 'Requests in a batch, without the padding.', {
      buckets: exponentialBuckets(1, 2, 11),
    });
    this.#waits = add(Histogram, 'batch_wait_seconds', 'Time from a request until its batch goes out.', {
      buckets: WAIT_BUCKETS,
    });
    this.#padding = add(Counter, 'batch_padding_rows_total', 'Rows of padding in batches.');
    this.#refusals = add(Counter, 'batch_refusals_total', 'Requests that were refused at once.', {
      labelNames: [...schedulerLabels, ...BATCH_LABEL_NAMES],
    });
    add(Gauge, 'batch_requests_waiting', 'Requests that wait for a batch.', {
      collect(this: Gauge) {
        this.reset();
        for (const { labels, batchers } of members())
          for (const batcher of batchers.open) this.inc(labelsOf(labels, batcher), batcher.queueLength);
      },
    });
  }

  /** Records one scheduler's batches. The function that it returns stops that, and removes the series. */
  observe({ observers }: Batchers, labels: Labels): () => void {
    const names = new Set<string>();
    const refused = new Map<string, Labels>();
    const observer: BatchObserver = {
      onBatch: (batcher, paddedSize, waitsMs) => {
        const own = labelsOf(labels, batcher);
        names.add(own.batcher as string);
        this.#sizes.observe(own, waitsMs.length);
        this.#padding.inc(own, paddedSize - waitsMs.length);
        for (const ms of waitsMs) this.#waits.observe(own, ms / 1e3);
      },
      onRefusal: (batcher, code) => {
        const own = { ...labelsOf(labels, batcher), code };
        refused.set(`${code} ${batcher.name ?? ''}`, own);
        this.#refusals.inc(own);
      },
    };
    observers.add(observer);
    return () => {
      observers.delete(observer);
      for (const own of refused.values()) this.#refusals.remove(own);
      for (const metric of [this.#sizes, this.#waits, this.#padding])
        for (const batcher of names) metric.remove({ ...labels, batcher });
    };
  }
}
