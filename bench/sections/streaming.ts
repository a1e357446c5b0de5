// How fast a working set several times as large as `memoryLimit` passes through the device.
import type { Sizes } from '../harness/sizes.js';
import { type Figure, type Figures, medianOf, summarize } from '../report/figures.js';
import { cell, MISSING, table } from '../report/markdown.js';
import { atLeast } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';

const ROWS = [
  { mode: 'read', label: 'read' },
  { mode: 'readWrite', label: 'read and written' },
] as const;

const mebibytes = (bytes: number) => `${bytes / 2 ** 20} MiB`;

/**
 * The scheduler counts copies without their direction. But the device is full before and after each round, and every
 * task reads its chunk, so one chunk is uploaded for each that is evicted. The other bytes are downloads.
 */
function ratesOf(figures: Figures, name: string, { streaming }: Sizes) {
  const { seconds = [], copiedBytes = [], evictions = [] } = figures.find('ours-auto', name) ?? {};
  const copied = (round: number) => copiedBytes[round] ?? Number.NaN;
  const uploaded = (round: number) =>
    Math.min((evictions[round] ?? Number.NaN) * streaming.chunkBytes, copied(round));
  const rate = (bytesIn: (round: number) => number): Figure | undefined =>
    summarize(seconds.map((time, round) => bytesIn(round) / time / 1e9));
  return {
    workingSet: figures.gigabytesPerSecond('ours-auto', name),
    upload: rate(uploaded),
    download: rate((round) => copied(round) - uploaded(round)),
  };
}

export const streaming: Section = {
  plan: ({ streaming: sizes, transferBytes: bytes, warmUpRounds, rounds }) => [
    together(
      ['ours-auto'],
      ROWS.map(({ mode }) => caseOf(mode, { kind: 'streaming', mode, ...sizes }, warmUpRounds, rounds)),
    ),
    together(
      ['driver-loop'],
      [caseOf('pinned', { kind: 'transfers', memory: 'pinned', bytes }, warmUpRounds, rounds)],
    ),
  ],

  render(figures, sizes) {
    const { chunks, chunkBytes, memoryLimit } = sizes.streaming;
    const title = `${chunks} × ${mebibytes(chunkBytes)} through ${mebibytes(memoryLimit)}, GB/s`;
    const driver = (name: string) => cell(figures.gigabytesPerSecond('driver-loop', name));
    return table(
      [title, 'working set', 'uploaded', 'downloaded'],
      [
        ...ROWS.map(({ mode, label }) => {
          const { workingSet, upload, download } = ratesOf(figures, mode, sizes);
          return [`execplace, ${label}`, cell(workingSet), cell(upload), cell(download)];
        }),
        ['driver, pinned, one way at a time', MISSING, driver('pinned-upload'), driver('pinned-download')],
      ],
    );
  },

  // Chunks that stay resident raise the first rate, and needless copies raise the second.
  targets: (figures, sizes) =>
    ROWS.map(({ mode, label }) => {
      const { workingSet, upload } = ratesOf(figures, mode, sizes);
      const ours = Math.min(medianOf(workingSet), medianOf(upload));
      const driver = medianOf(figures.gigabytesPerSecond('driver-loop', 'pinned-upload'));
      return atLeast(0.8, `streaming, ${label}: rate, against the driver's pinned upload`, ours / driver);
    }),
};
