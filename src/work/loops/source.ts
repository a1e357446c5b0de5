// Generates the source of a loop's kernel. The values of its arguments are never part of the source.
import type { Element, ElementType } from '../../core/data/element-types.js';
import type { LoopParameter, LoopSpec } from '../../core/launch.js';
import type { Generated } from '../kernels/generated.js';
import type { Param } from '../kernels/params.js';
import { preludeFor } from './prelude.js';
import { isUsualName, usualNamesFor } from './usual-names.js';

export const KERNEL_NAME = 'parallelFor';

export const INDICES = ['i', 'j', 'k'];

const TYPES: Record<ElementType, string> = {
  int8: 'signed char',
  uint8: 'unsigned char',
  int16: 'short',
  uint16: 'unsigned short',
  int32: 'int',
  uint32: 'unsigned',
  int64: 'long long',
  uint64: 'unsigned long long',
  float32: 'float',
  float64: 'double',
  float16: 'execplace_loop::Float16',
  bfloat16: 'execplace_loop::BFloat16',
};

const combinerName = (position: number) => `execplace_combine${position}`;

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

/** Collects the kernel's parameters. They are numbered, so that no name of the user's can clash. */
class Parameters {
  readonly params: Param[] = [];
  readonly declarations: string[] = [];
  readonly #restrict: string;

  constructor(mayAlias: boolean) {
    this.#restrict = mayAlias ? '' : ' __restrict__';
  }

  scalar(type: ElementType | undefined): string {
    return this.#add(type ?? 'bool', type ? TYPES[type] : 'bool');
  }

  pointer({ name }: Element, writes: boolean): string {
    const qualifier = writes ? '' : 'const ';
    return this.#add(`${qualifier}${name}*`, `${qualifier}${TYPES[name]}*${this.#restrict}`);
  }

  report(): string {
    return this.#add('int64*', 'execplace_loop::Report*');
  }

  #add(param: Param, type: string): string {
    const name = `p${this.params.push(param)}`;
    this.declarations.push(`${type} ${name}`);
    return name;
  }
}

/** The code for one argument: its type in the body, what is passed for it, and what a reduction adds around the loop. */
interface ArgumentCode {
  readonly type: string;
  readonly value: string;
  readonly declaration?: string;
  readonly definition?: string;
  readonly before?: string;
  readonly after?: string;
}

/** Surrounds the user's text with `#line` directives, so that a compiler's errors name it and count its own lines. */
const quoted = (name: string, text: string) => `\n#line 1 "${name}"\n${text}\n\n#line 1 "after ${name}"\n`;

function codeFor(
  argument: Exclude<LoopParameter, { kind: 'token' }>,
  position: number,
  parameters: Parameters,
  report: string | undefined,
  hasRounds: boolean,
): ArgumentCode {
  if (argument.kind === 'scalar') {
    const name = argument.element?.name;
    return { type: `const ${name ? TYPES[name] : 'bool'}`, value: parameters.scalar(name) };
  }
  const type = TYPES[argument.element.name];
  if (argument.kind === 'reduction') {
    const [value, combine] = [`accumulator${position}`, combinerName(position)];
    const partials = parameters.pointer(argument.element, true);
    const expression = quoted('combine', argument.combine);
    const signature = `__device__ inline ${type} ${combine}(const ${type} a, const ${type} b)`;
    const identity = parameters.scalar(argument.element.name);
    const reduce = `execplace_loop::reduce(${value}, ${partials}[block], [](${type} a, ${type} b) { return ${combine}(a, b); });`;
    const carry =
      hasRounds && `${parameters.pointer(argument.element, true)}[block * blockDim.x + threadIdx.x]`;
    return {
      type: `${type}&`,
      value,
      declaration: `${signature};`,
      definition: `${signature} { return ${expression}; }`,
      before: `${type} ${value} = ${carry ? `from > 0 ? ${carry} : ` : ''}${identity};`,
      after: carry ? `if (to < each) ${carry} = ${value}; else ${reduce}` : reduce,
    };
  }

  const { writes, rank } = argument;
  const target = `${writes ? '' : 'const '}${type}`;
  const pointer = parameters.pointer(argument.element, writes);
  const extents = Array.from({ length: rank }, () => parameters.scalar('int64'));
  const guard = report ? [report, position, parameters.scalar('int64'), parameters.scalar('int64')] : [];
  if (extents.length === 0) return { type: `${target}&`, value: `*${pointer}` };
  const indices = extents.map(() => 'long long').join(', ');
  return {
    type: `const execplace_loop::Array<${target}, execplace_loop::${report ? 'Checked' : 'Unchecked'}, ${indices}>`,
    value: `{${pointer}, {${extents.join(', ')}}, {${guard.join(', ')}}}`,
  };
}

export function sourceOf(spec: LoopSpec): Generated {
  const { body, preamble, headers, rank, threads, checksBounds, isWide, hasAliases, step } = spec;
  const parameters = new Parameters(hasAliases);
  const [firstStep, endStep, blocksPerStep] = step
    ? Array.from({ length: 3 }, () => parameters.scalar('uint32'))
    : [];
  const hasRounds = step === 'round';
  const [firstRow, count, each] = Array.from({ length: 3 }, () => parameters.scalar('int64'));
  const indices = INDICES.slice(0, rank);
  const inner = indices
    .slice(1)
    .map((index) => `${index} = execplace_loop::divide(n, ${parameters.scalar('int64')})`);
  const report = checksBounds ? parameters.report() : undefined;
  const codes = spec.parameters.flatMap((argument, position) =>
    argument.kind === 'token'
      ? []
      : { name: argument.name, ...codeFor(argument, position, parameters, report, hasRounds) },
  );
  const all = (part: 'declaration' | 'definition' | 'before' | 'after') =>
    codes.flatMap((each) => each[part] ?? []).join('\n  ');
  const declarations = [
    ...indices.map((index) => `const long long ${index}`),
    ...codes.map(({ type, name }) => `${type} ${name}`),
  ];
  const types = [...indices.map(() => 'long long'), ...codes.map(({ type }) => type)];
  const combines = spec.parameters.flatMap((argument) =>
    argument.kind === 'reduction' ? argument.combine : [],
  );
  const undefines = codes.flatMap(({ name }) => (isUsualName(name) ? `#undef ${name}\n` : []));

  // The user's code comes last, so that its macros and names cannot reach the kernel.
  const round = 'execplace_loop::Offset{execplace_loop::kRound}';
  const text = `${preludeFor(threads, isWide)}
${all('declaration')}
__device__ __forceinline__ void execplace_body(${types.join(', ')});

extern "C" __global__ void __launch_bounds__(${threads}) ${KERNEL_NAME}(${parameters.declarations.join(', ')}) {
  const unsigned block = blockIdx.x${step === 'blocks' ? ` + ${firstStep} * ${blocksPerStep}` : ''};
  const execplace_loop::Offset each = ${each};
  const execplace_loop::Offset ${hasRounds ? `from = ${firstStep} * ${round}, to = ${endStep} * ${round}` : 'from = 0, to = each'};
  ${all('before')}
  execplace_loop::forEach(block * each + from, to - from, ${count}, [&](execplace_loop::Offset n) {
    [[maybe_unused]] const long long ${[...inner.reverse(), `i = static_cast<execplace_loop::Offset>(${firstRow}) + n`].join(', ')};
    execplace_body(${[...indices, ...codes.map(({ value }) => value)].join(', ')});
  });
  ${all('after')}
}

${usualNamesFor([body, ...combines], [preamble, ...headers.map(([, header]) => header)])}
${quoted('preamble', preamble)}
${all('definition')}
${undefines.join('')}
__device__ __forceinline__ void execplace_body(${quoted('arguments', declarations.join(',\n'))}) {${quoted('body', body)}}
`;
  return { text, params: parameters.params, loop: spec };
}
