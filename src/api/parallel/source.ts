// A loop's kernel: its source, and the arguments that go with it. Values are never part of the source.
import type { Element, ElementType } from '../../core/data/element-types.js';
import type { DataAccess } from '../../core/data/logical-data.js';
import { rowsOf } from '../../core/data/tiling.js';
import type { Generated } from '../../work/kernels/generated.js';
import type { Param } from '../../work/kernels/params.js';
import { type Binding, INDICES, productOf, rowLengthOf } from './bindings.js';
import { preludeFor } from './prelude.js';
import type { Blocks } from './shares.js';

export const KERNEL_NAME = 'parallelFor';

/** With the bindings' names and types, all that the source depends on. */
export interface Form {
  readonly body: string;
  readonly bindings: readonly Binding[];
  readonly shape: readonly number[];
  readonly threads: number;
  readonly checksBounds: boolean;
}

/** What differs between the launches of one loop. */
export interface Portion {
  readonly firstRow: number;
  readonly endRow: number;
  readonly blocks: Blocks;
  /** Whether other launches have the other rows. */
  readonly isShared: boolean;
  /** For each reduction, data with an element for each block. */
  readonly partials: readonly DataAccess[];
}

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

/** The loop that combines the partial results of that many reductions. Its arguments are the totals, and then those. */
export function finishOf(count: number): (typeof finishes)[number] {
  const each = (textOf: (at: number) => string) => Array.from({ length: count }, (_, at) => textOf(at));
  finishes[count] ??= {
    body: each((at) => `total${at} = ${combinerName(at)}(total${at}, partials${at}[i]);`).join('\n'),
    names: [...each((at) => `total${at}`), ...each((at) => `partials${at}`)],
  };
  return finishes[count];
}

/** Whether memory that is written has two names, so that the compiler may not reorder accesses. */
function hasAliases(bindings: readonly Binding[]): boolean {
  for (const writer of bindings) {
    if (!writer.access?.writes) continue;
    for (const other of bindings) {
      if (other !== writer && other.access?.data.whole === writer.access.data.whole) return true;
    }
  }
  return false;
}

/** With room for the last block to reach beyond the end. */
const MOST_NARROW = 2 ** 30;

function isWide({ shape, bindings }: Form): boolean {
  const isLarge = (binding: Binding) =>
    binding.kind === 'data' && binding.access.data.bytes > MOST_NARROW * binding.element.bytes;
  return productOf(shape) > MOST_NARROW || bindings.some(isLarge);
}

/** Equal, one by one, for forms with the same body that have the same source. */
export function traitsOf(form: Form): unknown[] {
  const { bindings, shape, threads, checksBounds } = form;
  const traits: unknown[] = [shape.length, threads, checksBounds, isWide(form), hasAliases(bindings)];
  for (const binding of bindings) {
    if (binding.kind === 'token') traits.push(binding.kind);
    else traits.push(binding.kind, binding.name, binding.element);
    if (binding.kind === 'data') traits.push(binding.access.writes, binding.access.data.shape.length);
    if (binding.kind === 'reduction') traits.push(binding.combiner.combine);
  }
  return traits;
}

/** In the order of `sourceOf`'s parameters. Tokens are not among them. */
export function valuesOf(
  { bindings, shape }: Form,
  portion: Portion,
  report: DataAccess | undefined,
): unknown[] {
  const { firstRow, endRow, blocks, isShared, partials } = portion;
  const values: unknown[] = [firstRow, (endRow - firstRow) * rowLengthOf(shape), blocks.each];
  for (let axis = 1; axis < shape.length; axis++) values.push(shape[axis]);
  let reductions = 0;
  if (report) values.push(report);
  for (const binding of bindings) {
    if (binding.kind === 'token') continue;
    if (binding.kind === 'scalar') values.push(binding.value);
    else if (binding.kind === 'reduction') values.push(partials[reductions++], binding.combiner.identity);
    else {
      const { access } = binding;
      values.push(access);
      for (const extent of access.data.shape) values.push(extent);
      if (report) values.push(...(isShared && access.writes ? [firstRow, endRow] : [0, rowsOf(access.data)]));
    }
  }
  return values;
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

/** The code for one argument: its type in the body, what is passed for it, and what stands around the loop. */
interface Passage {
  readonly type: string;
  readonly value: string;
  readonly definition?: string;
  readonly before?: string;
  readonly after?: string;
}

/** Compilers then name the user's text, and count its lines from its start. */
const quoted = (name: string, text: string) => `\n#line 1 "${name}"\n${text}\n\n#line 1 "after ${name}"\n`;

function passageOf(
  binding: Exclude<Binding, { kind: 'token' }>,
  position: number,
  parameters: Parameters,
  report: string | undefined,
): Passage {
  if (binding.kind === 'scalar') {
    const name = binding.element?.name;
    return { type: `const ${name ? TYPES[name] : 'bool'}`, value: parameters.scalar(name) };
  }
  const type = TYPES[binding.element.name];
  if (binding.kind === 'reduction') {
    const [value, combine] = [`accumulator${position}`, combinerName(position)];
    const partials = parameters.pointer(binding.element, true);
    const expression = quoted('combine', binding.combiner.combine);
    return {
      type: `${type}&`,
      value,
      definition: `__device__ inline ${type} ${combine}(const ${type} a, const ${type} b) { return ${expression}; }`,
      before: `${type} ${value} = ${parameters.scalar(binding.element.name)};`,
      after: `execplace_loop::reduce(${value}, ${partials}[blockIdx.x], [](${type} a, ${type} b) { return ${combine}(a, b); });`,
    };
  }

  const { writes, data } = binding.access;
  const target = `${writes ? '' : 'const '}${type}`;
  const pointer = parameters.pointer(binding.element, writes);
  const extents = data.shape.map(() => parameters.scalar('int64'));
  const guard = report ? [report, position, parameters.scalar('int64'), parameters.scalar('int64')] : [];
  if (extents.length === 0) return { type: `${target}&`, value: `*${pointer}` };
  const indices = extents.map(() => 'long long').join(', ');
  return {
    type: `const execplace_loop::Array<${target}, execplace_loop::${report ? 'Checked' : 'Unchecked'}, ${indices}>`,
    value: `{${pointer}, {${extents.join(', ')}}, {${guard.join(', ')}}}`,
  };
}

export function sourceOf(form: Form): Generated {
  const { body, bindings, shape, threads, checksBounds } = form;
  const parameters = new Parameters(hasAliases(bindings));
  const [firstRow, count, each] = Array.from({ length: 3 }, () => parameters.scalar('int64'));
  const indices = INDICES.slice(0, shape.length);
  const inner = indices
    .slice(1)
    .map((index) => `${index} = execplace_loop::divide(n, ${parameters.scalar('int64')})`);
  const report = checksBounds ? parameters.report() : undefined;
  const passages = bindings.flatMap((binding, position) =>
    binding.kind === 'token'
      ? []
      : { name: binding.name, ...passageOf(binding, position, parameters, report) },
  );
  const all = (part: 'definition' | 'before' | 'after') =>
    passages.flatMap((each) => each[part] ?? []).join('\n  ');
  const declarations = [
    ...indices.map((index) => `const long long ${index}`),
    ...passages.map(({ type, name }) => `${type} ${name}`),
  ];

  const text = `${preludeFor(threads, isWide(form))}
${all('definition')}
__device__ __forceinline__ void execplace_body(${quoted('arguments', declarations.join(',\n'))}) {${quoted('body', body)}}

extern "C" __global__ void __launch_bounds__(${threads}) ${KERNEL_NAME}(${parameters.declarations.join(', ')}) {
  ${all('before')}
  execplace_loop::forEach(${each}, ${count}, [&](execplace_loop::Offset n) {
    [[maybe_unused]] const long long ${[...inner.reverse(), `i = static_cast<execplace_loop::Offset>(${firstRow}) + n`].join(', ')};
    execplace_body(${[...indices, ...passages.map(({ value }) => value)].join(', ')});
  });
  ${all('after')}
}
`;
  return { text, params: parameters.params };
}
