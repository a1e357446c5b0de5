// The C++ peers have no JSON parser, so they get their jobs as plain words, in the order that jobs.h reads.
import { BUFFER_WORDS } from '../graphs/graph.js';
import type { Batch, Work } from '../harness/protocol.js';

export function encodeJobs({ jobs }: Batch): string {
  return jobs
    .map(({ contender, name, rounds, work }) =>
      [contender, name, rounds, work.kind, ...fieldsOf(work)].join(' '),
    )
    .join('\n');
}

function fieldsOf(work: Work): (string | number)[] {
  switch (work.kind) {
    case 'loop':
      return [
        [
          work.roundTasks,
          work.waitTasks,
          work.drift,
          Number(work.slow),
          work.geometry.grid,
          work.geometry.block,
        ],
        [work.initial.length / BUFFER_WORDS, work.tasks.length],
        work.initial,
        work.tasks.flatMap(({ salt, mode, output, inputs }) => [
          salt,
          Number(mode === 'readWrite'),
          output,
          inputs.length,
          ...inputs,
        ]),
      ].flat();
    case 'heat':
      return [work.size, work.wavenumber, work.roundSteps, ...work.block];
    case 'cholesky':
      return [work.size, work.tile, Number(work.prioritized)];
    case 'vectors':
      return [
        work.operation,
        work.length,
        ...work.periods,
        work.factor,
        work.roundCalls,
        work.geometry.grid,
        work.geometry.block,
      ];
    case 'poisson':
      return [
        work.size,
        work.period,
        work.roundIterations,
        work.checkIterations,
        work.geometry.grid,
        work.geometry.block,
      ];
    case 'transfers':
      return [work.memory, work.bytes];
    case 'streaming':
      throw new Error('Only execplace streams under a memory limit.');
    case 'pipeline':
    case 'choice':
      throw new Error('Only execplace has pipelines, and a choice among places.');
    case 'growth':
      throw new Error('Only execplace is measured for growth.');
    case 'pointwise':
      throw new Error('No peer in C++ fuses loops.');
    case 'calls':
    case 'requests':
    case 'callers':
    case 'load':
    case 'bulk':
    case 'changing-load':
    case 'survey':
      throw new Error('Only Python programs call frameworks.');
  }
}
