// The whole picture: a row of panels for each preemption section, and a panel for each rate of requests.
import type { Measurement } from '../harness/measure.js';
import type { Sizes } from '../harness/sizes.js';
import { Figures } from '../report/figures.js';
import { rateAlone, resultsAt } from '../sections/preemption.js';
import { BRIEF_NOTICE, KERNELS, MODELS } from '../sections/sharing.js';
import { drawPanel, PANEL, type Panel, text } from './panel.js';

/** What the picture reads of a `--json` file. */
export interface BenchRecord {
  readonly gpu: string;
  readonly sizes: Sizes;
  readonly measurements: readonly Measurement[];
}

const PAIRS = { preemption: MODELS, 'preemption-kernels': KERNELS };
const LINE_HEIGHT = 18;

// The picture has a background of its own, since a page's theme need not be the one that the browser reports.
const STYLE = `
  text { font: 12px system-ui, sans-serif; fill: #1f2328 }
  .title { font-size: 14px; font-weight: 600 }
  .page { fill: #ffffff }
  .grid { stroke: #e4e8ec }
  .alone { stroke: #59636e; stroke-dasharray: 4 4 }
  .note { fill: #59636e }
  .ours { fill: #0969da; font-weight: 600 }
  .peer { fill: #bc4c00 }
  @media (prefers-color-scheme: dark) {
    text { fill: #f0f6fc }
    .page { fill: #0d1117 }
    .grid { stroke: #262c36 }
    .alone { stroke: #9198a1 }
    .note { fill: #9198a1 }
    .ours { fill: #58a6ff }
    .peer { fill: #f0883e }
  }`;

function panelRowsOf({ sizes, measurements }: BenchRecord): Panel[][] {
  return Object.entries(PAIRS).flatMap(([name, pair]) => {
    const own = measurements.filter(({ section }) => section === name);
    if (own.length === 0) return [];
    const figures = new Figures(own, []);
    return [
      sizes.sharing.loads.map((rate): Panel => {
        const [alone, preemption, priority, ...splits] = resultsAt(figures, pair, rate);
        const jobAlone = rateAlone(figures, 'ordinary');
        return { pair, alone, preemption, priority, splits, jobAlone };
      }),
    ];
  });
}

export function drawPicture(records: readonly BenchRecord[]): string {
  const rows = records.flatMap(panelRowsOf);
  if (rows.length === 0) throw new Error(`The records have none of ${Object.keys(PAIRS).join(' and ')}.`);
  const notes = [
    'Lower and further right is better. The dashed lines are the requests alone and the job alone.',
    ...new Set(records.map(({ gpu }) => gpu)),
    ...(records.some(({ sizes }) => sizes.sharing.isBrief) ? [BRIEF_NOTICE] : []),
  ];
  const width = PANEL.width * Math.max(2, ...rows.map(({ length }) => length));
  const notesTop = PANEL.height * rows.length;
  const height = notesTop + LINE_HEIGHT * (notes.length + 1);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    "<title>The p99 of urgent requests against a bulk job's throughput</title>",
    `<style>${STYLE}\n</style>`,
    `<rect class="page" width="${width}" height="${height}" rx="6"/>`,
    ...rows.flatMap((panels, row) =>
      panels.map(
        (panel, column) =>
          `<g transform="translate(${column * PANEL.width} ${row * PANEL.height})">\n${drawPanel(panel)}\n</g>`,
      ),
    ),
    ...notes.map((note, line) => text(16, notesTop + LINE_HEIGHT * (line + 1), note, 'note')),
    '</svg>',
  ].join('\n');
}
