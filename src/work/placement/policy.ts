// The policy for which ready task goes to which place. There are no driver calls and no clocks here.
//
// A place is given only enough work to stay busy, and the rest waits in a queue. So a wrong estimate misplaces a few
// tasks at most, and a burst that nothing has been measured for is spread by the pace at which its tasks finish.
import type { PerfModel, Sized } from './perf-model.js';

export interface Candidate extends Sized {
  readonly streams: number;
  /** How many unfinished tasks it has been given, by their performance model. */
  readonly booked: ReadonlyMap<PerfModel, number>;
  /** The unfinished tasks that were submitted to this place alone. Their durations are not known. */
  readonly otherTasks: number;
  /** Whether all its booked tasks lack memory. The closes that would free it may be blocked behind queued tasks. */
  readonly isStalled: boolean;
}

export interface ReadyTask<Place> {
  readonly model: PerfModel;
  /** Where its largest input is. Tasks with the same `model` and `inputPlace` suit the same places. */
  readonly inputPlace: unknown;
  /** How often a later one has gone first. */
  readonly overtaken: number;
  /** How many operations must end at that place before the task can start, wherever it runs. */
  awaitedAt(place: Place): number;
  /** How many bytes of its inputs would have to be copied to that place. */
  bytesMissingAt(place: Place): number;
}

/** How far into the queue a place looks for a task that suits it, and how often a task may be overtaken. */
export const LOOKAHEAD = 32;

// A place has enough work once each stream has a task running and one queued, and these last at least this long.
const TASKS_PER_STREAM = 2;
const HORIZON_MS = 2;

/** About half of what PCIe 5 does, since a copy between devices may pass through the host. */
const BYTES_PER_MS = 25e6;

/** A task that follows one at another place blocks a stream while it waits. That counts as this much of its time. */
const HOP_SHARE = 0.25;

/** Order is kept unless another task suits the place this much better. */
const WORTH_OVERTAKING = 1.1;

/** A snapshot of one place's load. */
interface Load<Place> {
  readonly place: Place;
  readonly tasks: number;
  /** The time until a stream is free. */
  readonly wait: number;
  /** The booked tasks that would use all of its SMs, and so slow each other. */
  readonly contenders: number;
  readonly hasRoom: boolean;
}

/** What a place would mean for one task. */
interface Offer<Place> {
  readonly place: Place;
  readonly finish: number;
  /** This place's share of the rate at which all the places together could run such tasks. */
  readonly affinity: number;
}

/**
 * The first task that can go picks the place where it would finish first. That place then takes the task that suits it
 * best, so that those which gain from more SMs get them. `front` is the start of a queue of `length` tasks. If this
 * gives no match, some place has a booked task, and the caller asks again when that ends.
 */
export function nextMatch<Place extends Candidate, Task extends ReadyTask<Place>>(
  front: readonly Task[],
  length: number,
  places: readonly Place[],
): { task: Task; place: Place } | undefined {
  const loads = places.map((place) => loadOf(place, places));
  if (!loads.some(({ hasRoom }) => hasRoom)) return undefined;

  let best: { task: Task; offer: Offer<Place> } | undefined;
  // Of tasks that are alike only the first is considered, unless its predecessors are what keeps it waiting.
  const considered: Task[] = [];
  for (const task of front) {
    if (considered.some(({ model, inputPlace }) => model === task.model && inputPlace === task.inputPlace))
      continue;
    const offers = offersFor(task, length - 1, loads, places);
    if (offers.length > 0 || places.every((place) => task.awaitedAt(place) === 0)) considered.push(task);
    const offer = best ? offers.find(({ place }) => place === best?.offer.place) : earliest(offers);
    if (!offer) continue;
    if (!best || offer.affinity > WORTH_OVERTAKING * best.offer.affinity) best = { task, offer };
    if (best.task.overtaken >= LOOKAHEAD) break;
  }
  return best && { task: best.task, place: best.offer.place };
}

function loadOf<Place extends Candidate>(place: Place, places: readonly Place[]): Load<Place> {
  let tasks = 0;
  let work = 0;
  let contenders = 0;
  for (const [model, count] of place.booked) {
    tasks += count;
    work += count * model.at(place, places, false).usual;
    contenders += count * model.scaling(places);
  }
  const wait = work / place.streams;
  const hasRoom = tasks < TASKS_PER_STREAM * place.streams || wait < HORIZON_MS || place.isStalled;
  return { place, tasks, wait, contenders, hasRoom };
}

/** The offers that the task may take now. */
function offersFor<Place extends Candidate>(
  task: ReadyTask<Place>,
  othersQueued: number,
  loads: readonly Load<Place>[],
  places: readonly Place[],
): Offer<Place>[] {
  const estimates = loads.map((load) => {
    const { usual, least } = task.model.at(load.place, places, load.tasks === 0);
    return { load, usual, least, awaited: task.awaitedAt(load.place), finish: 0, speed: 0 };
  });

  let inputsDue = 0;
  let predecessors = 0;
  for (const { load, usual, awaited } of estimates) {
    // A chain that is booked far ahead would only take the room of tasks that can run.
    const isEarly = awaited >= TASKS_PER_STREAM && awaited * usual >= HORIZON_MS;
    if (isEarly && load.tasks > 0 && !load.place.isStalled) return [];
    inputsDue = Math.max(inputsDue, awaited * usual);
    predecessors += awaited;
  }

  const scaling = task.model.scaling(places);
  let soonest = Infinity;
  let throughput = 0;
  let speed = 0;
  for (const estimate of estimates) {
    const { load, usual, least, awaited } = estimate;
    const { place } = load;
    const detour =
      task.bytesMissingAt(place) / BYTES_PER_MS + (awaited < predecessors ? HOP_SHARE * usual : 0);
    const wait = load.wait + (place.otherTasks * usual) / place.streams;
    estimate.finish = Math.max(wait, inputsDue) + detour + usual;
    estimate.speed = 1 / (least * (1 + (scaling * load.contenders) / TASKS_PER_STREAM) + detour);
    soonest = Math.min(soonest, estimate.finish);
    throughput += place.streams / usual;
    speed += estimate.speed;
  }

  // A slower place is worth using if it finishes before the queue has drained. A chain moves only to gain by it.
  const deadline = soonest + (predecessors === 0 ? othersQueued / throughput : 0);
  return estimates
    .filter(({ load, finish }) => load.hasRoom && finish <= deadline)
    .map(({ load, finish, speed: own }) => ({ place: load.place, finish, affinity: own / speed }));
}

/** Among equal offers, the one with the most SMs. */
function earliest<Place extends Candidate>(offers: Offer<Place>[]): Offer<Place> | undefined {
  return offers.sort((a, b) => a.finish - b.finish || b.place.smCount - a.place.smCount)[0];
}
