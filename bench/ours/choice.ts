// Independent tasks on unequal partitions, placed by the scheduler or by a rule.
import { type Data, ExecPlace, type Executor, type GpuPlace, Scheduler } from 'execplace';
import { time } from '../harness/clock.js';
import type { Spread, TaskKind } from '../harness/protocol.js';
import { type Assignment, dealerOf, searchFixed } from './fixed-search.js';
import { kernels } from './kernels.js';
import type { Run } from './rounds.js';

/** Several for each stream of a place, to measure its rate by. */
const PROBE_TASKS = 32;

/** A process makes one partition, and searches once for each mix of tasks. */
let partition: Promise<{ places: readonly GpuPlace[] }> | undefined;
const bestFixed = new Map<string, Assignment>();

interface Chore {
  readonly kind: number;
  readonly blocksDone: Data<'uint32'>;
}

/** The kinds come in a scrambled order, with which no rule falls into step. */
async function openChores(scheduler: Scheduler, kinds: readonly TaskKind[], length: number) {
  const kernel = await kernels.labour();
  const chores: Chore[] = Array.from({ length }, (_, index) => ({
    kind: (Math.imul(index * index + index, 0x9e3779b1) >>> 20) % kinds.length,
    blocksDone: scheduler.data({ dtype: 'uint32', shape: [1], fill: 0 }),
  }));
  const launch = (gpu: Executor<GpuPlace>, { kind, blocksDone }: Chore) => {
    const { grid, block, iterations } = kinds[kind] as TaskKind;
    return gpu.launch(kernel, { grid, block }, iterations, blocksDone.readWrite());
  };
  return { chores, launch };
}

function placerOf(assignment: Assignment): (chore: Chore) => number {
  const dealers = assignment.map(dealerOf);
  return ({ kind }) => (dealers[kind] as () => number)();
}

async function findBestFixed(
  { kinds, roundTasks }: Spread,
  places: readonly GpuPlace[],
): Promise<Assignment> {
  await using scheduler = new Scheduler({ replay: 'off' });
  const { chores, launch } = await openChores(scheduler, kinds, roundTasks);

  async function trial(assignment: Assignment, some = chores): Promise<number[]> {
    const placeOf = placerOf(assignment);
    const scopes = places.map((place) => {
      const scope = scheduler.scope();
      return { scope, gpu: scope.on(place) };
    });
    const start = performance.now();
    for (const chore of some) launch(scopes[placeOf(chore)]?.gpu as Executor<GpuPlace>, chore);
    return Promise.all(
      scopes.map(({ scope }) => scope.close().then(() => (performance.now() - start) / 1e3)),
    );
  }

  // Streams, kernels and memory are set up before anything is compared.
  await trial(kinds.map(() => places.map(({ smCount }) => smCount / ExecPlace.device(0).smCount)));
  const rates: number[][] = kinds.map(() => []);
  for (const [kind, own] of rates.entries()) {
    const probes = chores.filter((chore) => chore.kind === kind).slice(0, PROBE_TASKS);
    for (const place of places) {
      const alone = kinds.map(() => places.map((other) => Number(other === place)));
      own.push(probes.length / (await time(() => trial(alone, probes))).seconds);
    }
  }
  return await searchFixed(rates, trial);
}

/** The index of each chore's place. Undefined leaves it to the scheduler. */
async function ruleFor(spread: Spread, places: readonly GpuPlace[], chores: readonly Chore[]) {
  if (spread.rule === 'chosen') return { indices: undefined, remark: undefined };
  if (spread.rule === 'in turn')
    return { indices: chores.map((_, i) => i % places.length), remark: undefined };
  const key = JSON.stringify(spread.kinds);
  const assignment = bestFixed.get(key) ?? (await findBestFixed(spread, places));
  bestFixed.set(key, assignment);
  const percents = assignment.map((shares) => shares.map((share) => Math.round(100 * share)).join(' : '));
  return { indices: chores.map(placerOf(assignment)), remark: percents.join(' and ') };
}

export async function openSpread(scheduler: Scheduler, spread: Spread): Promise<Run> {
  const { sizes, kinds, roundTasks, isPaced } = spread;
  partition ??= ExecPlace.device(0).split([...sizes, 'rest']);
  const { places } = await partition;
  const { chores, launch } = await openChores(scheduler, kinds, roundTasks);
  const { indices, remark } = await ruleFor(spread, places, chores);
  let rounds = 0;

  return {
    scheduler,
    remark: remark ?? places.map(({ smCount }) => smCount).join(' + '),
    round: async () => {
      // Times are kept by name, so each burst starts with none.
      const chooser = scheduler.on(places, { name: isPaced ? 'paced' : `burst ${rounds++}` });
      for (const [index, chore] of chores.entries()) {
        const place = indices && (places[indices[index] as number] as GpuPlace);
        if (isPaced) await scheduler.ready(place ?? places);
        launch(place ? scheduler.on(place) : chooser, chore);
      }
      await scheduler.wait();
    },
    finish: () =>
      Promise.all(
        chores.map(async ({ kind, blocksDone }) => {
          const [blocks = 0] = await blocksDone.get();
          return blocks / (kinds[kind] as TaskKind).grid;
        }),
      ),
  };
}
