// Which waiting task goes to which place. There are no driver calls and no clocks here.
//
// A place is given only enough work to stay busy, and the rest waits in line. So a wrong estimate misplaces a few
// tasks at most, and a burst that nothing has been measured for is spread by the pace at which its tasks finish.
import type { Sized, Times } from './perf-model.js';

export interface Candidate extends Sized {
  readonly streams: number;
  /** How many unfinished tasks of each kind it has been given. */
  readonly booked: ReadonlyMap<Times, number>;
  /** Those that were submitted to it by name. Their times are not known. */
  readonly otherTasks: number;
  /** All its booked tasks lack memory, which may be freed only behind those in line. */
  readonly isStalled: boolean;
}

export interface Applicant<Place> {
  readonly times: Times;
  /** Where its largest input is. Tasks with the same `times` and `inputPlace` suit the same places. */
  readonly inputPlace: unknown;
  /** How often a later one has gone first. */
  readonly overtaken: number;
  /** How many operations must end there before it can start, wherever it runs. */
  awaitedAt(place: Place): number;
  /** Of its inputs, what would have to be copied there. */
  bytesMissingAt(place: Place): number;
}

/** How far into the line a place looks for a task that suits it, and how often a task may be overtaken. */
export const LOOKAHEAD = 32;

/** A place has enough with a task running and one queued on each stream, if they last this long. */
const TASKS_PER_STREAM = 2;
const HORIZON_MS = 2;

/** About half of what PCIe 5 does, since a copy between devices may pass through the host. */
const BYTES_PER_MS = 25e6;

/** A task that follows one at another place blocks a stream while it waits. That counts as this much of its time. */
const HOP_SHARE = 0.25;

/** Order is kept unless another task suits the place this much better. */
const WORTH_OVERTAKING = 1.1;

/** A place as it stands. */
interface Load<Place> {
  readonly place: Place;
  readonly tasks: number;
  /** Until a stream is free. */
  readonly wait: number;
  /** The booked tasks that would use all of its SMs, and so slow each other. */
  readonly rivals: number;
  readonly hasRoom: boolean;
}

/** What a place would mean for one task. */
interface Offer<Place> {
  readonly place: Place;
  readonly finish: number;
  /** The place's part in the rate at which all could do such tasks. */
  readonly aptitude: number;
}

/**
 * The first task that can go picks the place where it would finish first. That place then takes the task that suits it
 * best, so that those which gain from more SMs get them. `front` is the start of a line of `length` tasks. If none is
 * to go, some place has a booked task, at whose end it is time to ask again.
 */
export function nextMatch<Place extends Candidate, Task extends Applicant<Place>>(
  front: readonly Task[],
  length: number,
  places: readonly Place[],
): { task: Task; place: Place } | undefined {
  const loads = places.map((place) => loadOf(place, places));
  if (!loads.some(({ hasRoom }) => hasRoom)) return undefined;

  let best: { task: Task; offer: Offer<Place> } | undefined;
  // One task speaks for all that are like it, unless it is only its chain that keeps it waiting.
  const heard: Task[] = [];
  for (const task of front) {
    if (heard.some(({ times, inputPlace }) => times === task.times && inputPlace === task.inputPlace))
      continue;
    const offers = offersFor(task, length - 1, loads, places);
    if (offers.length > 0 || places.every((place) => task.awaitedAt(place) === 0)) heard.push(task);
    const offer = best ? offers.find(({ place }) => place === best?.offer.place) : earliest(offers);
    if (!offer) continue;
    if (!best || offer.aptitude > WORTH_OVERTAKING * best.offer.aptitude) best = { task, offer };
    if (best.task.overtaken >= LOOKAHEAD) break;
  }
  return best && { task: best.task, place: best.offer.place };
}

function loadOf<Place extends Candidate>(place: Place, places: readonly Place[]): Load<Place> {
  let tasks = 0;
  let work = 0;
  let rivals = 0;
  for (const [times, count] of place.booked) {
    tasks += count;
    work += count * times.at(place, places, false).usual;
    rivals += count * times.scaling(places);
  }
  const wait = work / place.streams;
  const hasRoom = tasks < TASKS_PER_STREAM * place.streams || wait < HORIZON_MS || place.isStalled;
  return { place, tasks, wait, rivals, hasRoom };
}

/** Those that the task may take now. */
function offersFor<Place extends Candidate>(
  task: Applicant<Place>,
  othersInLine: number,
  loads: readonly Load<Place>[],
  places: readonly Place[],
): Offer<Place>[] {
  const prospects = loads.map((load) => {
    const { usual, least } = task.times.at(load.place, places, load.tasks === 0);
    return { load, usual, least, awaited: task.awaitedAt(load.place), finish: 0, speed: 0 };
  });

  let inputsDue = 0;
  let predecessors = 0;
  for (const { load, usual, awaited } of prospects) {
    // A chain that is booked far ahead would only take the room of tasks that can run.
    const isEarly = awaited >= TASKS_PER_STREAM && awaited * usual >= HORIZON_MS;
    if (isEarly && load.tasks > 0 && !load.place.isStalled) return [];
    inputsDue = Math.max(inputsDue, awaited * usual);
    predecessors += awaited;
  }

  const scaling = task.times.scaling(places);
  let soonest = Infinity;
  let throughput = 0;
  let speed = 0;
  for (const prospect of prospects) {
    const { load, usual, least, awaited } = prospect;
    const { place } = load;
    const detour =
      task.bytesMissingAt(place) / BYTES_PER_MS + (awaited < predecessors ? HOP_SHARE * usual : 0);
    const wait = load.wait + (place.otherTasks * usual) / place.streams;
    prospect.finish = Math.max(wait, inputsDue) + detour + usual;
    prospect.speed = 1 / (least * (1 + (scaling * load.rivals) / TASKS_PER_STREAM) + detour);
    soonest = Math.min(soonest, prospect.finish);
    throughput += place.streams / usual;
    speed += prospect.speed;
  }

  // A slower place is worth using if it is done before the line is. A chain moves only to gain by it.
  const deadline = soonest + (predecessors === 0 ? othersInLine / throughput : 0);
  return prospects
    .filter(({ load, finish }) => load.hasRoom && finish <= deadline)
    .map(({ load, finish, speed: own }) => ({ place: load.place, finish, aptitude: own / speed }));
}

/** Of equals, the one with the most SMs. */
function earliest<Place extends Candidate>(offers: Offer<Place>[]): Offer<Place> | undefined {
  return offers.sort((a, b) => a.finish - b.finish || b.place.smCount - a.place.smCount)[0];
}
