// Looks for the best fixed assignment of a workload's tasks to places, by running the candidates.

/** For each kind of task, the share of each place. */
export type Assignment = readonly (readonly number[])[];

interface Result {
  readonly assignment: Assignment;
  readonly seconds: number;
  /** The place that finished last. */
  readonly last: number;
}

const CLIMBS = 3;

/** The share that a climb moves at once. */
const COARSE_STEP = 1 / 8;
const FINE_STEP = 1 / 32;

/** A smaller gain may be noise, and to follow it would never end. */
const LEAST_GAIN = 0.99;

function sharesOf(weights: readonly number[]): number[] {
  const sum = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / sum);
}

/** Each kind in proportion to its rates: on all places, or, in a mix, with the first or the last left to the others. */
function startsFrom(rates: Assignment): Assignment[] {
  if (rates.length === 1) return [rates.map(sharesOf)];
  return rates.reduce<Assignment[]>(
    (starts, own) =>
      starts.flatMap((start) =>
        [own, own.with(0, 0), own.with(-1, 0)].map((weights) => [...start, sharesOf(weights)]),
      ),
    [[]],
  );
}

function moved(assignment: Assignment, kind: number, from: number, to: number, step: number): Assignment {
  const shares = assignment[kind] as number[];
  const amount = Math.min(step, shares[from] as number);
  const changeAt = (place: number) => (place === to ? amount : 0) - (place === from ? amount : 0);
  return assignment.with(
    kind,
    shares.map((share, place) => share + changeAt(place)),
  );
}

/** Takes work off one place: some of one kind, alone or in exchange for some of another. */
function* neighboursOf(assignment: Assignment, from: number, step: number): Generator<Assignment> {
  for (const [kind, shares] of assignment.entries()) {
    for (const to of shares.keys()) {
      if (to === from || shares[from] === 0) continue;
      const lighter = moved(assignment, kind, from, to, step);
      yield lighter;
      for (const [other, theirs] of assignment.entries()) {
        if (other !== kind && theirs[to] !== 0) yield moved(lighter, other, to, from, step);
      }
    }
  }
}

/**
 * `rates` has each kind's tasks per second at each place alone. From each of the best starts, work moves off the place
 * that finishes last for as long as that helps. `trial` gives the time at which each place finishes.
 */
export async function searchFixed(
  rates: Assignment,
  trial: (assignment: Assignment) => Promise<number[]>,
): Promise<Assignment> {
  const tried: Result[] = [];
  const ranked = () => tried.toSorted((a, b) => a.seconds - b.seconds);

  async function run(assignment: Assignment): Promise<Result> {
    const ends = await trial(assignment);
    const seconds = Math.max(...ends);
    const result = { assignment, seconds, last: ends.indexOf(seconds) };
    tried.push(result);
    return result;
  }

  async function climb(from: Result, step: number): Promise<Result> {
    for (const neighbour of neighboursOf(from.assignment, from.last, step)) {
      const result = await run(neighbour);
      if (result.seconds < LEAST_GAIN * from.seconds) return climb(result, step);
    }
    return from;
  }

  for (const start of startsFrom(rates)) await run(start);
  for (const start of ranked().slice(0, CLIMBS)) await climb(start, COARSE_STEP);
  await climb(ranked()[0] as Result, FINE_STEP);
  return (ranked()[0] as Result).assignment;
}

/** Gives the places of one kind's tasks in turn, evenly spread by their shares. */
export function dealerOf(shares: readonly number[]): () => number {
  const owed = shares.map(() => 0);
  return () => {
    for (const [place, share] of shares.entries()) owed[place] = (owed[place] as number) + share;
    const place = owed.indexOf(Math.max(...owed));
    owed[place] = (owed[place] as number) - 1;
    return place;
  };
}
