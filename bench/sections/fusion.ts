// Whether pointwise loops in a row cost what one loop does, where memory sets the pace and where calls do.
import { type Contender, labelOf } from '../harness/contenders.js';
import type { Batch, Case, Pointwise, Stage } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import type { Figures } from '../report/figures.js';
import { cell, cellOf, grouped, percent, table } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

/** Three adds follow a multiply whose product is rounded, so contraction across stages would change the bits. */
const STAGES: readonly Stage[] = [
  { operation: 'multiply', operand: 0.37 },
  { operation: 'add', operand: -20.3 },
  { operation: 'maximum', operand: 0.5 },
  { operation: 'multiply', operand: 1.9 },
  { operation: 'add', operand: 3.1 },
  { operation: 'multiply', operand: -0.7 },
  { operation: 'add', operand: 50.3 },
  { operation: 'multiply', operand: 1.1 },
];

/** A prime, so that an element from another thread's or block's place is a wrong one. */
const PERIOD = 251;
/** Importing PyTorch, and its first compilation, on a cold machine. */
const TORCH_START_UP_SECONDS = 60;

const SCALES = ['large', 'small'] as const;
type Scale = (typeof SCALES)[number];
type Form = 'stages' | 'joined';

const CUPY = ['cupy-fuse', 'cupy-fuse-graph'] as const;
const TORCH = ['torch-compile', 'torch-compile-graph'] as const;

const nameOf = (form: Form, scale: Scale) => `${form}/${scale}`;
const titleOf = ({ fusion }: Sizes, scale: Scale) => `${grouped(fusion[scale].length)} floats`;

function casesOf(form: Form, warmUpRounds: number, { fusion, rounds }: Sizes) {
  const common = { stages: STAGES, isJoined: form === 'joined', period: PERIOD, fusingMs: fusion.fusingMs };
  return SCALES.map((scale) => {
    const work: Pointwise = { kind: 'pointwise', ...common, ...fusion[scale] };
    return caseOf(nameOf(form, scale), work, warmUpRounds, rounds);
  });
}

/** One process, to start the framework only once. The graphs come last, so a capture that fails loses only those. */
function peerBatch([plain, captured]: readonly [Contender, Contender], cases: readonly Case[]): Batch {
  const { program, jobs } = together([plain], cases);
  return { program, jobs: [...jobs, ...together([captured], cases).jobs] };
}

function shareOf(figures: Figures, series: 'fusedTasks' | 'replayedTasks', name: string): number {
  const found = figures.find('ours-auto', name);
  if (!found) return Number.NaN;
  const tasks = STAGES.length * found.count * found.seconds.length;
  return found[series].reduce((sum, count) => sum + count, 0) / tasks;
}

export const fusion: Section = {
  plan(sizes) {
    const stages = casesOf('stages', sizes.learningRounds, sizes);
    const joined = casesOf('joined', sizes.learningRounds, sizes);
    const ofPeers = casesOf('joined', sizes.warmUpRounds, sizes);
    return [
      together(['ours-auto'], [...stages, ...joined]),
      together(['ours-unfused'], stages),
      peerBatch(CUPY, ofPeers),
      { ...peerBatch(TORCH, ofPeers), startUpSeconds: TORCH_START_UP_SECONDS },
    ];
  },

  render(figures, sizes) {
    const row = (label: string, form: Form, cellFor: (name: string) => string) => [
      label,
      ...SCALES.map((scale) => cellFor(nameOf(form, scale))),
    ];
    const timeRow = (contender: Contender, form: Form, label = labelOf(contender)) =>
      row(label, form, (name) => cellOf(figures, 'taskMicroseconds', contender, name));
    const ourRows = (contender: Contender, form: Form, label?: string) => [
      timeRow(contender, form, label),
      row('its JavaScript thread', form, (name) => cell(figures.javaScriptMicroseconds(contender, name))),
    ];
    return table(
      [`µs for ${STAGES.length} stages`, ...SCALES.map((scale) => titleOf(sizes, scale))],
      [
        ...ourRows('ours-auto', 'stages'),
        row('its tasks fused', 'stages', (name) => percent(shareOf(figures, 'fusedTasks', name))),
        row('its tasks replayed', 'stages', (name) => percent(shareOf(figures, 'replayedTasks', name))),
        ...ourRows('ours-unfused', 'stages'),
        ...ourRows('ours-auto', 'joined', 'execplace, one loop joined by hand'),
        ...[...TORCH, ...CUPY].map((peer) => timeRow(peer, 'joined')),
      ],
    );
  },

  targets(figures, sizes) {
    const ours = (form: Form, scale: Scale) => figures.median('ours-auto', nameOf(form, scale));
    const title = (scale: Scale) => `${STAGES.length} stages over ${titleOf(sizes, scale)}`;
    const slowdown = ours('stages', 'large') / ours('joined', 'large');
    return [
      atMost(1.1, `${title('large')}: time, against one loop joined by hand`, slowdown),
      atMost(12, `${title('small')}: time`, ours('stages', 'small'), ' µs'),
    ];
  },
};
