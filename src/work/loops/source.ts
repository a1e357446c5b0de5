// Generates the source of a loop's kernel. The values of its arguments are never part of the source.
import type { LoopSpec } from '../../core/launch.js';
import type { Generated } from '../kernels/generated.js';
import { factsOf, hasPlainCode } from './body-facts.js';
import { ArgumentReader, type Parameter } from './parameters.js';
import { preludeFor } from './prelude.js';
import { combinerName, INDICES, quoted, type StageCode, StageWriter } from './stage-code.js';
import { usualNamesFor } from './usual-names.js';

export const KERNEL_NAME = 'parallelFor';

const finishes: { readonly body: string; readonly names: readonly string[] }[] = [];

/** The loop that combines the partial results of that many reductions. `names` has the totals, and then the partials. */
export function finishOf(count: number): (typeof finishes)[number] {
  const each = (textOf: (at: number) => string) => Array.from({ length: count }, (_, at) => textOf(at));
  finishes[count] ??= {
    body: each((at) => `total${at} = ${combinerName(at)}(total${at}, partials${at}[i]);`).join('\n'),
    names: [...each((at) => `total${at}`), ...each((at) => `partials${at}`)],
  };
  return finishes[count];
}

/** A launch's arguments start with its *range*: its steps if it has any, its first row, its size and its inner extents. */
export interface Range {
  readonly spec: LoopSpec;
  readonly steps: readonly string[];
  readonly firstRow: string;
  readonly count: string;
  /** The iterations of each block. */
  readonly each: string;
  readonly innerExtents: readonly string[];
}

/** The index of the first row among a launch's arguments. The count of its iterations follows. */
export const firstRowIndexOf = ({ step }: LoopSpec): number => (step ? 3 : 0);

export const rangeLengthOf = (spec: LoopSpec): number => firstRowIndexOf(spec) + 2 + Math.max(spec.rank, 1);

export function readRange(spec: LoopSpec, reader: ArgumentReader): Range {
  const steps = Array.from({ length: firstRowIndexOf(spec) }, () => reader.scalar('uint32'));
  const wide = () => reader.scalar('int64');
  const [firstRow, count, each] = [wide(), wide(), wide()];
  return { spec, steps, firstRow, count, each, innerExtents: INDICES.slice(1, spec.rank).map(wide) };
}

/** Runs one block's iterations, and its stages' reductions. `iteration` may use the indices, and `n` as a flat index. */
export function blockCode(
  range: Range,
  block: string,
  stages: readonly StageCode[],
  iteration: string,
): string {
  const { spec, steps, firstRow, count, each, innerExtents } = range;
  const [firstStep, endStep, blocksPerStep] = steps;
  const round = 'execplace_loop::Offset{execplace_loop::kRound}';
  const indices = [
    ...innerExtents
      .map((extent, axis) => `${INDICES[axis + 1]} = execplace_loop::divide(row, ${extent})`)
      .reverse(),
    `i = static_cast<execplace_loop::Offset>(${firstRow}) + row`,
  ];
  return `{
  const unsigned block = ${block}${spec.step === 'blocks' ? ` + ${firstStep} * ${blocksPerStep}` : ''};
  const execplace_loop::Offset each = ${each};
  const execplace_loop::Offset ${spec.step === 'round' ? `from = ${firstStep} * ${round}, to = ${endStep} * ${round}` : 'from = 0, to = each'};
  ${stages.map(({ before }) => before).join('\n  ')}
  execplace_loop::forEach(block * each + from, to - from, ${count}, [&](const execplace_loop::Offset n) {
    execplace_loop::Offset row = n;
    [[maybe_unused]] const long long ${indices.join(', ')};
    ${iteration}
  });
  ${stages.map(({ after }) => after).join('\n  ')}
}`;
}

/** A whole source. `lead` is the stage whose geometry the kernel has. At most one text occurs among the preambles. */
export function kernelOf(
  lead: LoopSpec,
  parameters: readonly Parameter[],
  stages: readonly StageCode[],
  statements: string,
): Generated {
  const specs = stages.map(({ spec }) => spec);
  const { preamble, headers } = specs.find((spec) => spec.preamble !== '') ?? lead;
  const expressions = specs.flatMap(({ body, parameters }) => [
    body,
    ...parameters.flatMap((parameter) => (parameter.kind === 'reduction' ? parameter.combine : [])),
  ]);
  const definitions = (hasPreamble: boolean) =>
    stages
      .flatMap(({ spec, definitions }) => ((spec.preamble !== '') === hasPreamble ? definitions : []))
      .join('\n');
  // Steps of blocks are independent, so each may start early. It only ends after the one before, to keep the stream's order.
  const [opening, closing] =
    lead.step === 'blocks'
      ? [
          'execplace_loop::releaseSuccessor();',
          'if (blockIdx.x == gridDim.x - 1) execplace_loop::awaitPredecessor();',
        ]
      : ['execplace_loop::awaitPredecessor();', ''];

  const isPlain = specs.every(hasPlainCode);

  // The user's code comes last, so that its macros and names cannot reach the kernel.
  const text = `${preludeFor(lead.threads, lead.isWide)}
${stages.map(({ declarations }) => declarations).join('\n')}

extern "C" __global__ void __launch_bounds__(${lead.threads}) ${KERNEL_NAME}(${parameters.map(({ declaration }) => declaration).join(', ')}) {
${opening}
${statements}
${closing}
}

${usualNamesFor(expressions, [preamble, ...headers.map(([, header]) => header)])}
${definitions(false)}
${quoted('preamble', preamble)}
${definitions(true)}
`;
  return {
    text,
    headers,
    // Which multiplies a compiler contracts with adds depends on the code around them, which fusion changes.
    options: isPlain ? ['--fmad=false'] : [],
    params: parameters.map(({ param }) => param),
    isDivisible: lead.step !== undefined,
    awaitsPredecessor: lead.step !== 'blocks' && isPlain,
  };
}

export function sourceOf(spec: LoopSpec): Generated {
  const parameters: Parameter[] = [];
  const reader = new ArgumentReader(parameters, 0, spec.hasAliases);
  const range = readRange(spec, reader);
  const stage = new StageWriter(spec, 0, reader).write();
  const statements = blockCode(range, 'blockIdx.x', [stage], stage.call);
  return {
    ...kernelOf(spec, parameters, [stage], statements),
    loop: spec,
    isFusible: factsOf(spec) !== undefined,
  };
}
