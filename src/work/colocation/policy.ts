// The policy for which layout a colocation uses. There are no driver calls here, and no clock: all times are the
// caller's, in milliseconds.
//
// A layout that has not been measured is assumed to be the best, which gets it a trial. After that its p99 is predicted
// from its service times and today's arrivals, so a change of load never leads to a trial of a layout that would miss.
import { Arrivals } from './arrivals.js';
import { LayoutModel, TRIAL_REQUESTS } from './layout-model.js';

/** A layout is entered only if its p99 is within this share of the target, and left only if it is above the target. */
const FIRST_MARGIN = 0.95;
/** Each time that a layout is left for missing the target, its margin is multiplied by this, until the load changes. */
const MARGIN_FACTOR = 0.9;
/** A miss among fewer arrivals may be one burst, and leaves the margin as it is. */
const CONCLUSIVE_ARRIVALS = 2000;
/** The gain in throughput that is worth a move. */
const LEAST_GAIN = 1.03;
/** If no layout meets the target, a move must cut the p99 to this share. */
const LEAST_CUT = 0.9;

/** The work may change, so this often the layout that was used longest ago is forgotten, and gets a new trial. */
const RETRIAL_MS = 30_000;
/**
 * Such a trial may make requests late, so it needs credit. A request that is in time earns 1, and a late one costs this
 * much. So there are no retrials while more than 0.5% are late.
 */
const LATE_COST = 200;
const RETRIAL_CREDIT = 2000;

const DECISION_MS = 100;
const DECISION_MS_IF_LATE = 2;

interface Candidate {
  readonly index: number;
  readonly model: LayoutModel;
  margin: number;
  lastUsed: number;
}

interface Prediction {
  readonly candidate: Candidate;
  readonly p99: number;
  readonly throughput: number;
}

/** Layouts are known by their indices. It starts in layout 0, and tries the others in order. */
export class LayoutPolicy {
  /** False while no layout is expected to meet the target. */
  meetsTarget = true;
  readonly #target: number;
  readonly #candidates: readonly Candidate[];
  readonly #arrivals: Arrivals;
  #current: Candidate;
  #lastEnd = -Infinity;
  #lastDecision: number;
  #lastRetrial: number;
  #hasLateRequest = false;
  #credit = 0;

  constructor(layouts: number, targetMs: number, now: number) {
    this.#target = targetMs;
    this.#candidates = Array.from({ length: layouts }, (_, index) => ({
      index,
      model: new LayoutModel(),
      margin: FIRST_MARGIN,
      lastUsed: now,
    }));
    this.#current = this.#candidates[0] as Candidate;
    this.#arrivals = new Arrivals(now);
    this.#lastDecision = this.#lastRetrial = now;
  }

  /** Call it as each request ends. `layout` is undefined if the request ran beside another layout's bulk work. */
  addRequest(layout: number | undefined, start: number, end: number): void {
    this.#arrivals.add(start);
    if (layout !== undefined)
      this.#candidates[layout]?.model.addServiceTime(end - Math.max(start, this.#lastEnd));
    this.#lastEnd = end;
    const isLate = end - start > this.#target;
    this.#hasLateRequest ||= isLate && this.meetsTarget;
    const credit = this.#credit + (isLate ? -LATE_COST : 1);
    this.#credit = Math.max(-RETRIAL_CREDIT, Math.min(credit, RETRIAL_CREDIT));
  }

  addBulkWork(layout: number, tasks: number, start: number, end: number): void {
    this.#candidates[layout]?.model.addBulkWork(tasks, end - start, this.#arrivals.load);
  }

  isDecisionDue(now: number): boolean {
    return now - this.#lastDecision >= (this.#hasLateRequest ? DECISION_MS_IF_LATE : DECISION_MS);
  }

  /** Gives the layout to use from now on. */
  decide(now: number): number {
    this.#lastDecision = this.#current.lastUsed = now;
    this.#hasLateRequest = false;
    if (this.#arrivals.update(now)) for (const each of this.#candidates) each.margin = FIRST_MARGIN;
    if (now - this.#lastRetrial >= RETRIAL_MS && (this.#credit >= RETRIAL_CREDIT || !this.meetsTarget))
      this.#forgetOldest(now);
    this.#current = this.#choose();
    return this.#current.index;
  }

  #choose(): Candidate {
    const current = this.#current;
    const { times, load } = this.#arrivals;
    const ownP99 = current.model.predictP99(times) ?? 0;
    if (ownP99 <= this.#target) {
      if (current.model.hasEnoughRequests) this.meetsTarget = true;
      if (!current.model.isMeasuredAt(load)) return current;
      const better = this.#predictOthers(LEAST_GAIN * current.model.predictThroughput(load));
      return this.#bestOf(better)?.candidate ?? current;
    }

    const others = this.#predictOthers(-Infinity);
    const quicker = others.filter(({ p99 }) => p99 < LEAST_CUT * ownP99);
    const next = this.#bestOf(others) ?? leastBy(quicker, ({ p99 }) => p99);
    if (next && times.length >= CONCLUSIVE_ARRIVALS) current.margin *= MARGIN_FACTOR;
    if ((next?.p99 ?? ownP99) > this.#target && times.length >= TRIAL_REQUESTS) this.meetsTarget = false;
    return next?.candidate ?? current;
  }

  /** Only of those with more than this throughput, since predicting a p99 takes tens of microseconds. */
  #predictOthers(leastThroughput: number): Prediction[] {
    const { times, load } = this.#arrivals;
    // A trial without requests would show nothing.
    const unknownP99 = times.length >= TRIAL_REQUESTS ? 0 : Infinity;
    return this.#candidates.flatMap((candidate) => {
      const throughput = candidate.model.predictThroughput(load);
      if (candidate === this.#current || throughput <= leastThroughput) return [];
      return { candidate, throughput, p99: candidate.model.predictP99(times) ?? unknownP99 };
    });
  }

  /** The one with the most throughput, of those that meet the target with their margin. */
  #bestOf(predictions: readonly Prediction[]): Prediction | undefined {
    const meeting = predictions.filter(({ candidate, p99 }) => p99 <= candidate.margin * this.#target);
    return leastBy(meeting, ({ throughput }) => -throughput);
  }

  #forgetOldest(now: number): void {
    this.#lastRetrial = now;
    this.#credit = 0;
    const oldest = leastBy(this.#candidates, ({ lastUsed }) => lastUsed) as Candidate;
    oldest.model.forget();
    oldest.margin = FIRST_MARGIN;
  }
}

/** The first of the items with the least key. */
function leastBy<Item>(items: readonly Item[], keyOf: (item: Item) => number): Item | undefined {
  return items.length === 0 ? undefined : items.reduce((a, b) => (keyOf(b) < keyOf(a) ? b : a));
}
