// Whether a pipeline runs at the rate of its slowest stage, and in memory that does not grow.
import type { Case, Flow, Footprint } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { type Figure, type Figures, medianOf, summarize } from '../report/figures.js';
import { cell, digits, grouped, MISSING, percent, table } from '../report/markdown.js';
import { atLeast, atMost } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

const FACTOR = 10;

type Row = Omit<Flow, 'kind' | 'part' | 'grid'> & {
  readonly name: string;
  readonly label: string;
  /** The least share of the slowest stage's rate. */
  readonly goal: number;
};

/** The items of a round are about as many as take a fifth of a second, so that filling the pipeline counts little. */
function rowsOf({ pipelines: { largeBytes, smallBytes, iterations, roundItems } }: Sizes): Row[] {
  const up = { inBytes: largeBytes, outBytes: smallBytes, iterations: 0 };
  const down = { inBytes: smallBytes, outBytes: largeBytes, iterations: 0 };
  const both = { inBytes: largeBytes / 2, outBytes: largeBytes / 2, iterations: 0 };
  const heavy = { inBytes: largeBytes / 8, outBytes: largeBytes / 8, iterations };
  const row = (name: string, label: string, route: Flow['route'], sizes: typeof up, share: number) => ({
    name,
    label,
    goal: 0.9,
    route,
    ...sizes,
    roundItems: share * roundItems,
  });
  return [
    row('upload', 'upload-bound, in place', 'in place', up, 6),
    row('download', 'download-bound, in place', 'in place', down, 6),
    row('compute', 'compute-bound, new arrays', 'arrays', heavy, 2),
    row('array-in', 'large input, from arrays', 'arrays', up, 3),
    row('array-out', 'large output, to new arrays', 'arrays', down, 3),
    row('reused-out', 'large output, to reused arrays', 'reused', down, 3),
    // Its two host copies share the CPU's cores, while each has them all when it is timed alone.
    { ...row('both', 'large both ways, new arrays', 'arrays', both, 4), goal: 0.85 },
  ];
}

function casesOf({ name, label, goal, ...row }: Row, { pipelines: { grid }, rounds }: Sizes): Case[] {
  const hostCopies = row.route === 'in place' ? [] : (['copy-in', 'copy-out'] as const);
  return (['whole', 'compute', ...hostCopies] as const).map((part) => ({
    ...caseOf(`${name}/${part}`, { kind: 'pipeline', part, grid, ...row }, 1, rounds),
    group: name,
  }));
}

function memoryCase({ pipelines: { largeBytes, grid, memoryItems } }: Sizes): Case {
  const roundItems = FACTOR * memoryItems;
  const bytes = largeBytes / 64;
  const sizes = { inBytes: bytes, outBytes: bytes, iterations: 0, grid, roundItems };
  const footprintsAt = [memoryItems, roundItems];
  return caseOf('memory', { kind: 'pipeline', part: 'whole', route: 'arrays', ...sizes, footprintsAt }, 0, 1);
}

/** In milliseconds an item. The bus's two are what the item's bytes take at the driver's pinned rate. */
function timesOf(figures: Figures, { name, route, inBytes, outBytes }: Row) {
  const ours = (part: Flow['part']): Figure | undefined => {
    const found = figures.find('ours-auto', `${name}/${part}`);
    return found && summarize(found.seconds.map((seconds) => (1e3 * seconds) / found.count));
  };
  const bus = (way: string, bytes: number) =>
    bytes / 1e6 / medianOf(figures.gigabytesPerSecond('driver-loop', `pinned-${way}`));
  const onHost = (part: Flow['part']) => (route === 'in place' ? undefined : medianOf(ours(part)));
  const stages = [
    onHost('copy-in'),
    bus('upload', inBytes),
    medianOf(ours('compute')),
    bus('download', outBytes),
    onHost('copy-out'),
  ];
  const whole = ours('whole');
  return { stages, whole, share: Math.max(...stages.map((time) => time ?? 0)) / medianOf(whole) };
}

const GAUGES: readonly [keyof Footprint, string][] = [
  ['rss', "The process's resident memory"],
  ['heapUsed', "V8's heap"],
  ['arrayBuffers', 'Arrays'],
  ['hostBytes', '`hostBytes`'],
  ['deviceBytes', '`deviceBytes`'],
];

const footprintsOf = (figures: Figures) => figures.find('ours-auto', 'memory')?.footprints ?? [];
const mebibytes = (bytes = Number.NaN) => digits(bytes / 2 ** 20);

export const pipelines: Section = {
  plan: (sizes) => [
    together(
      ['ours-auto'],
      rowsOf(sizes).flatMap((row) => casesOf(row, sizes)),
    ),
    // In a process of its own, where no larger case has left memory behind.
    together(['ours-auto'], [memoryCase(sizes)]),
    together(
      ['driver-loop'],
      [
        caseOf(
          'pinned',
          { kind: 'transfers', memory: 'pinned', bytes: sizes.pipelines.largeBytes },
          sizes.warmUpRounds,
          sizes.rounds,
        ),
      ],
    ),
  ],

  render(figures, sizes) {
    const stageNames = ['copy in', 'upload', 'kernel', 'download', 'copy out'];
    const rates = table(
      ['ms an item', 'MiB in, out', ...stageNames, 'pipeline', "of the slowest stage's rate"],
      rowsOf(sizes).map((row) => {
        const { stages, whole, share } = timesOf(figures, row);
        return [
          row.label,
          `${row.inBytes / 2 ** 20}, ${row.outBytes / 2 ** 20}`,
          ...stages.map((time) => (time === undefined ? MISSING : digits(time))),
          cell(whole),
          percent(share),
        ];
      }),
    );
    const { memoryItems } = sizes.pipelines;
    const [early, late] = footprintsOf(figures);
    const memory = table(
      ['MiB', `after ${grouped(memoryItems)} items`, `after ${grouped(FACTOR * memoryItems)}`],
      GAUGES.map(([gauge, label]) => [label, mebibytes(early?.[gauge]), mebibytes(late?.[gauge])]),
    );
    return `${rates}\n\n${memory}`;
  },

  targets(figures, sizes) {
    const [early = Number.NaN, late = Number.NaN] = footprintsOf(figures).map(
      ({ rss, deviceBytes }) => rss + deviceBytes,
    );
    return [
      ...rowsOf(sizes).map((row) =>
        atLeast(
          row.goal,
          `pipeline, ${row.label}: rate, against its slowest stage`,
          timesOf(figures, row).share,
        ),
      ),
      atMost(1.1, `pipeline, ${FACTOR}× the items: resident and device memory`, late / early),
    ];
  },
};
