// How fast a large array goes to the device and back.
import { medianOf } from '../report/figures.js';
import { cell, table } from '../report/markdown.js';
import { atLeast } from '../report/targets.js';
import { apart, caseOf, type Section } from './section.js';

const ROWS = [
  { name: 'pinned-upload', label: 'pinned upload', limit: 0.9 },
  { name: 'pinned-download', label: 'pinned download', limit: 0.9 },
  { name: 'pageable-upload', label: 'pageable upload (`set`)', limit: 1 },
  { name: 'pageable-download', label: 'pageable download (`get({ into })`)', limit: 1 },
];

export const transfers: Section = {
  plan: ({ transferBytes: bytes, warmUpRounds, rounds }) =>
    apart(
      ['ours-off', 'driver-loop'],
      (['pinned', 'pageable'] as const).map((memory) =>
        caseOf(memory, { kind: 'transfers', memory, bytes }, warmUpRounds, rounds),
      ),
    ),

  render: (figures, { transferBytes }) =>
    table(
      [`${transferBytes / 2 ** 20} MiB, GB/s`, 'execplace', 'driver'],
      ROWS.map(({ name, label }) => [
        label,
        cell(figures.gigabytesPerSecond('ours-off', name)),
        cell(figures.gigabytesPerSecond('driver-loop', name)),
      ]),
    ),

  targets: (figures) =>
    ROWS.map(({ name, limit }) => {
      const ours = medianOf(figures.gigabytesPerSecond('ours-off', name));
      const driver = medianOf(figures.gigabytesPerSecond('driver-loop', name));
      return atLeast(limit, `${name}: rate, against the driver`, ours / driver);
    }),
};
