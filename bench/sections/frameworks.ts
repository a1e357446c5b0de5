// What it costs to make a framework's call a task, and whether anything is copied between the two.
import { missingPackage } from '../harness/preparation.js';
import type { Calls } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { timeTable } from '../report/markdown.js';
import { atMost } from '../report/targets.js';
import { apart, caseOf, inPasses, type Section } from './section.js';

const CONTENDERS = ['ours-off', 'python'] as const;
const FRAMEWORKS = { torch: 'PyTorch', cupy: 'CuPy' } as const;
const PATTERNS = {
  chain: { buffers: 1, isAwaited: false },
  independent: { buffers: 64, isAwaited: false },
  awaited: { buffers: 1, isAwaited: true },
};

function rowsOf({ unitTasks }: Sizes) {
  return Object.entries(FRAMEWORKS).flatMap(([framework, title]) =>
    Object.entries(PATTERNS).map(([name, pattern]) => ({
      name: `${framework}/${name}`,
      label: `${title}, ${name}`,
      work: { kind: 'calls', framework, roundTasks: unitTasks, ...pattern } as Calls,
    })),
  );
}

export const frameworks: Section = {
  obstacle: (isSimulated) =>
    isSimulated ? 'the simulator cannot run PyTorch or CuPy' : missingPackage(...Object.keys(FRAMEWORKS)),

  plan(sizes) {
    const cases = rowsOf(sizes).map(({ name, work }) => caseOf(name, work, sizes.warmUpRounds, sizes.rounds));
    return inPasses(apart(CONTENDERS, cases), sizes.passes);
  },

  render: (figures, sizes) => timeTable(figures, 'µs per call', CONTENDERS, rowsOf(sizes)),

  targets(figures, sizes) {
    const rows = rowsOf(sizes);
    const copied = rows.map(({ name }) => figures.find('ours-off', name)?.bytesCopied ?? Number.NaN);
    return [
      ...rows.map(({ name, label }) => {
        const more = figures.median('ours-off', name) - figures.median('python', name);
        return atMost(30, `${label}: time per task, beyond plain Python`, more, ' µs');
      }),
      atMost(0, 'copied at all these hand-offs', Math.max(...copied), ' bytes'),
    ];
  },
};
