// Whether `colocate` follows a load that changes, against each of its layouts as a fixed one.
import type { ChangingLoad, ColocationFigures, Phase, PhaseFigures } from '../harness/protocol.js';
import { digits, MISSING, table } from '../report/markdown.js';
import { percentileCell } from '../report/percentiles.js';
import { atLeast, atMost, type Target } from '../report/targets.js';
import { caseOf, type Section, together } from './section.js';
import { arrivalsOf, OURS, type Pair, rivalAmong, withNotice } from './sharing.js';

const NAME = 'low-high-low';
const TARGET_FACTOR = 2;
const SETTLING_SEED = 2;

/** The time limit allows for this many fixed layouts, since only the program knows how many there are. */
const MOST_LAYOUTS = 8;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** A fixed layout is credited with its rates over phases as long as the colocation's. */
function inTotal(title: string, { targetMs, phases, fixed }: ColocationFigures): Target {
  const seconds = sum(phases.map((phase) => phase.seconds));
  const rivals = fixed.map((layout) => ({
    label: layout.low.layout,
    p99Ms: Math.max(layout.low.p99Ms, layout.high.p99Ms),
    bulkRate: sum(phases.map((phase) => layout[phase.load].bulkRate * phase.seconds)) / seconds,
  }));
  const { name, bulkRate } = rivalAmong(rivals, targetMs);
  return atLeast(
    1,
    `${title}: bulk items in total, against one layout throughout (${name})`,
    sum(phases.map(({ items }) => items)) / seconds / bulkRate,
  );
}

export function colocateOf(pair: Pair): Section {
  return {
    obstacle: pair.obstacle,

    plan({ sharing }) {
      const { requests, settlingMs, firstWarmUpRequests, warmUpRequests, leadMs } = sharing;
      const phaseOf = (perSecond: number, count: number): Phase => ({
        settling: arrivalsOf(perSecond, Math.ceil((perSecond * settlingMs) / 1e3), SETTLING_SEED),
        timed: arrivalsOf(perSecond, count),
      });
      const low = phaseOf(pair.changingRates.low, requests);
      const high = phaseOf(pair.changingRates.high, 2 * requests);
      const work: ChangingLoad = {
        kind: 'changing-load',
        ...pair.workloads(sharing),
        low,
        high,
        targetFactor: TARGET_FACTOR,
        warmUpRequests: [firstWarmUpRequests, warmUpRequests],
        isBrief: sharing.isBrief,
        leadMs,
      };
      const bothSeconds = sum([low, high].map(({ timed }) => timed.count / timed.perSecond));
      const seconds = (MOST_LAYOUTS + 2) * bothSeconds + (3 * settlingMs) / 1e3;
      const batch = together([OURS], [caseOf(NAME, work, 0, 2 * low.timed.count + high.timed.count)]);
      // The models are captured for each layout, and then again for each fixed one.
      return [{ ...batch, startUpSeconds: Math.ceil(seconds) + 2 * pair.setUpSeconds }];
    },

    render(figures, { sharing }) {
      const found = figures.find(OURS, NAME)?.colocation;
      if (!found) return MISSING;
      const row = (who: string, load: 'low' | 'high', { layout, requestSeconds, bulkRate }: PhaseFigures) => [
        who,
        layout,
        `${pair.changingRates[load]}`,
        percentileCell(requestSeconds, [99]),
        digits(bulkRate),
      ];
      const header = [
        `${pair.title}, for a p99 of ${digits(found.targetMs)} ms`,
        'layout',
        'requests/s',
        'p99, ms',
        pair.unit,
      ];
      const rows = [
        ...found.phases.map((phase, index) => row(`colocate, phase ${index + 1}`, phase.load, phase)),
        ...(['low', 'high'] as const).flatMap((load) =>
          found.fixed.map((each) => row('fixed', load, each[load])),
        ),
      ];
      return withNotice(sharing, table(header, rows));
    },

    targets(figures) {
      const found = figures.find(OURS, NAME)?.colocation;
      if (!found) return [];
      const title = `colocate, ${pair.title}`;
      return [
        ...found.phases.flatMap(({ load, p99Ms, bulkRate }, index) => {
          const phase = `${title}, phase ${index + 1} (${load})`;
          const rivals = found.fixed.map((each) => ({ label: each[load].layout, ...each[load] }));
          const rival = rivalAmong(rivals, found.targetMs);
          return [
            atMost(1, `${phase}: p99, against the target`, p99Ms / found.targetMs),
            atLeast(
              0.95,
              `${phase}: bulk throughput, against the fixed layouts (${rival.name})`,
              bulkRate / rival.bulkRate,
            ),
          ];
        }),
        inTotal(title, found),
      ];
    },
  };
}
