// Whether the scheduler places tasks on unequal partitions as well as a rule that was tuned for them.
import type { Spread } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import type { Figures } from '../report/figures.js';
import { cell, MISSING, table } from '../report/markdown.js';
import { atLeast, atMost } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

const RULES = ['chosen', 'in turn', 'best fixed'] as const;

function rowsOf({ choice: { wide, narrow, ...sizes } }: Sizes) {
  const mixes = [
    { name: 'wide', label: 'tasks that scale', kinds: [wide] },
    { name: 'narrow', label: 'tasks that do not', kinds: [narrow] },
    { name: 'mixed', label: 'a mix', kinds: [wide, narrow] },
  ];
  return mixes.flatMap(({ name, label, kinds }) =>
    [false, true].map((isPaced) => ({
      name: `${name}/${isPaced ? 'paced' : 'burst'}`,
      label: `${label}, ${isPaced ? 'paced' : 'a cold burst'}`,
      isPaced,
      // For tasks that take as long everywhere, taking turns is the best that can be done.
      isUneven: kinds.includes(wide),
      workOf: (rule: Spread['rule']): Spread => ({ kind: 'choice', rule, kinds, isPaced, ...sizes }),
    })),
  );
}

const nameOf = (row: string, rule: Spread['rule']) => `${row}/${rule.replace(' ', '-')}`;

function ratioOf(figures: Figures, row: string, first: Spread['rule'], second: Spread['rule']): number {
  return figures.pairedRatio(['ours-off', nameOf(row, first)], ['ours-off', nameOf(row, second)]);
}

export const choice: Section = {
  // Chosen tasks are never replayed, so the rules are held against them with replay off. A column shows what it adds.
  plan(sizes) {
    const rows = rowsOf(sizes);
    const eager = rows.flatMap(({ name, workOf }) =>
      RULES.map((rule) => ({ ...caseOf(nameOf(name, rule), workOf(rule), 1, sizes.rounds), group: name })),
    );
    const replayed = rows
      .filter(({ isPaced }) => !isPaced)
      .map(({ name, workOf }) =>
        caseOf(`${name}/replayed`, workOf('best fixed'), sizes.learningRounds, sizes.rounds),
      );
    const jobs = [...together(['ours-off'], eager).jobs, ...together(['ours-auto'], replayed).jobs];
    return [{ program: 'ours', jobs }];
  },

  render(figures, sizes) {
    const rows = rowsOf(sizes);
    const remarkOf = (row: string, rule: Spread['rule']) =>
      figures.find('ours-off', nameOf(row, rule))?.remark ?? MISSING;
    const title = `µs per task, on ${remarkOf(rows[0]?.name ?? '', 'chosen')} SMs`;
    return table(
      [title, '`on([a, b, c])`', 'round-robin', 'best fixed', 'its shares, %', 'the same, with replay'],
      rows.map(({ name, label }) => [
        label,
        ...RULES.map((rule) => cell(figures.taskMicroseconds('ours-off', nameOf(name, rule)))),
        remarkOf(name, 'best fixed'),
        cell(figures.taskMicroseconds('ours-auto', `${name}/replayed`)),
      ]),
    );
  },

  targets: (figures, sizes) =>
    rowsOf(sizes).flatMap(({ name, label, isUneven }) => [
      ...(isUneven
        ? [
            atLeast(
              1,
              `choice, ${label}: rate, against round-robin`,
              ratioOf(figures, name, 'in turn', 'chosen'),
            ),
          ]
        : []),
      atMost(
        1.1,
        `choice, ${label}: time, against the best fixed`,
        ratioOf(figures, name, 'chosen', 'best fixed'),
      ),
    ]),
};
