// Synthetic latencies and throughputs for the layout policy. Nothing here is a measurement: the figures are chosen to
// resemble BERT-base beside ResNet-50 on an H100, and the times are drawn from a seeded generator.

/** Service times in ms, and bulk images a second with no request under way and with one. */
export const LAYOUTS = [
  { name: 'preemption', p50: 1.61, p99: 1.81, idle: 12_900, busy: 1400 },
  { name: 'priority', p50: 3.44, p99: 4.23, idle: 13_200, busy: 11_250 },
  { name: 'all + 100', p50: 2.26, p99: 2.6, idle: 11_400, busy: 10_100 },
  { name: '32 + 100', p50: 2.58, p99: 2.98, idle: 11_400, busy: 10_500 },
  { name: '64 + 68', p50: 1.9, p99: 2.22, idle: 9900, busy: 9500 },
];

const BULK_SET_MS = 25;

function uniformFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state + 0.5) / 2 ** 32;
  };
}

/** A policy that stays in one layout. */
export const fixedAt = (layout) => ({
  addRequest() {},
  addBulkWork() {},
  isDecisionDue: () => true,
  decide: () => layout,
});

/** Serves requests that come at random times one after another, and reports to the policy as a colocation does. */
export class SyntheticCard {
  now = 0;
  layout = 0;
  layouts = structuredClone(LAYOUTS);
  /** Added to the next request's service time. */
  pause = 0;
  readonly #policy;
  readonly #uniform;
  readonly #queue = [];
  #lastBulkLayout = 0;

  constructor(policy, seed) {
    this.#policy = policy;
    this.#uniform = uniformFrom(Math.imul(seed, 2654435761));
  }

  /** Gives what happened in these seconds, at this many requests a second. */
  run(seconds, rate) {
    const gap = () => (-1000 * Math.log(this.#uniform())) / rate;
    const [latencies, visited] = [[], [this.layouts[this.layout].name]];
    const stop = this.now + 1000 * seconds;
    let [arrival, images, set] = [this.now + gap(), 0, { start: this.now, images: 0 }];
    while (this.now < stop) {
      const [request] = this.#queue;
      const next = Math.min(arrival, request?.end ?? Infinity, set.start + BULK_SET_MS, stop);
      const made = (this.layouts[this.layout][request ? 'busy' : 'idle'] * (next - this.now)) / 1000;
      images += made;
      set.images += made;
      this.now = next;
      if (next === arrival) {
        const end = (this.#queue.at(-1)?.end ?? next) + this.#serviceTime();
        this.#queue.push({ layout: this.layout, start: next, end });
        arrival += gap();
        continue;
      }
      if (next === request?.end) {
        this.#policy.addRequest(request.layout, request.start, next);
        latencies.push(next - this.#queue.shift().start);
      } else {
        if (this.#lastBulkLayout === this.layout)
          this.#policy.addBulkWork(this.layout, set.images, set.start, next);
        this.#lastBulkLayout = this.layout;
        set = { start: next, images: 0 };
      }
      const layout = this.#policy.isDecisionDue(next) ? this.#policy.decide(next) : this.layout;
      if (layout !== this.layout) visited.push(this.layouts[layout].name);
      this.layout = layout;
    }
    latencies.sort((a, b) => a - b);
    return { p99: latencies[Math.floor(0.99 * latencies.length)], throughput: images / seconds, visited };
  }

  /** Half of them are above p50, with an exponential tail through p99. */
  #serviceTime() {
    const { p50, p99 } = this.layouts[this.layout];
    const { pause } = this;
    this.pause = 0;
    return pause + p50 - ((p99 - p50) * Math.log(2 * this.#uniform())) / Math.log(50);
  }
}
