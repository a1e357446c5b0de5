// Whether a parallel loop over large vectors reaches the speed of the device's memory.
import { labelOf } from '../harness/contenders.js';
import type { Vectors } from '../harness/protocol.js';
import type { Sizes } from '../harness/sizes.js';
import { medianOf } from '../report/figures.js';
import { cellOf, table } from '../report/markdown.js';
import { atLeast } from '../report/targets.js';
import { apart, caseOf, type Section } from './section.js';
import { sweepGeometry } from './sweep-geometry.js';

/** Fusion would join a round's calls, and pass over memory once for many of them. */
const OURS = 'ours-unfused';
/** A call takes about a millisecond, beside which a graph has nothing to save. */
const CONTENDERS = [OURS, 'cudastf-stream', 'cupy', 'cupy-raw'] as const;
const ROWS = [
  { name: 'axpy', label: 'axpy in float32: reads x and y, writes y' },
  { name: 'dot', label: 'dot in float64: reads x and y' },
] as const;

function caseFor(
  operation: Vectors['operation'],
  { vectors: { bytes, roundCalls }, warmUpRounds, rounds }: Sizes,
) {
  const length = bytes / (operation === 'dot' ? Float64Array : Float32Array).BYTES_PER_ELEMENT;
  const callBytes = bytes * (operation === 'axpy' ? 3 : 2);
  const geometry = sweepGeometry(length);
  const work: Vectors = {
    kind: 'vectors',
    operation,
    length,
    periods: [7, 5],
    factor: 2,
    roundCalls,
    callBytes,
    geometry,
  };
  return caseOf(operation, work, warmUpRounds, rounds);
}

export const vectors: Section = {
  plan: (sizes) => [
    ...apart(
      CONTENDERS,
      ROWS.map(({ name }) => caseFor(name, sizes)),
    ),
    ...apart(['driver-loop'], [caseFor('copy', sizes)]),
  ],

  render: (figures, sizes) =>
    table(
      [
        `Vectors of ${sizes.vectors.bytes / 2 ** 20} MiB, GB/s read plus written`,
        ...CONTENDERS.map(labelOf),
        'device-to-device copy',
      ],
      ROWS.map(({ name, label }) => [
        label,
        ...CONTENDERS.map((contender) => cellOf(figures, 'gigabytesPerSecond', contender, name)),
        cellOf(figures, 'gigabytesPerSecond', 'driver-loop', 'copy'),
      ]),
    ),

  targets: (figures) =>
    ROWS.map(({ name }) => {
      const ours = medianOf(figures.gigabytesPerSecond(OURS, name));
      const copy = medianOf(figures.gigabytesPerSecond('driver-loop', 'copy'));
      return atLeast(0.9, `${name}: rate, against a device-to-device copy`, ours / copy);
    }),
};
