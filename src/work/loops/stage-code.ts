// The code of one loop within a kernel, where it is called a stage. A kernel has several stages if they were fused.
import type { Element } from '../../core/data/element-types.js';
import type { LoopParameter, LoopSpec } from '../../core/launch.js';
import { type ArgumentReader, typeOf } from './parameters.js';
import { isUsualName } from './usual-names.js';

export const INDICES = ['i', 'j', 'k'];

export const combinerName = (position: number): string => `execplace_combine${position}`;

/** Surrounds the user's text with `#line` directives, so that a compiler's errors name it and count its own lines. */
export const quoted = (name: string, text: string): string =>
  `\n#line 1 "${name}"\n${text}\n\n#line 1 "after ${name}"\n`;

/** Where a stage finds data in place of its memory: at another `pointer`, or as the one `element` that it uses. */
export type Location = { readonly pointer: string } | { readonly element: string };

/** Called for each data and reduction, at its pointer among the arguments. It must take or skip that pointer. */
export type Locate = (position: number, element: Element, writes: boolean) => Location;

export interface StageCode {
  readonly spec: LoopSpec;
  /** Of its functions, at file scope. */
  readonly declarations: string;
  readonly definitions: string;
  /** What its reductions add around the loop. */
  readonly before: string;
  readonly after: string;
  /** The statement that runs one iteration. */
  readonly call: string;
}

/** The code for one argument: its type in the body, what is passed for it, and what a reduction adds. */
interface ArgumentCode {
  readonly type: string;
  readonly value: string;
  readonly declaration?: string;
  readonly definition?: string;
  readonly before?: string;
  readonly after?: string;
}

type ParameterOf<Kind> = Extract<LoopParameter, { kind: Kind }>;

export class StageWriter {
  readonly #spec: LoopSpec;
  readonly #number: number;
  readonly #reader: ArgumentReader;
  readonly #locate: Locate;
  readonly #report: string | undefined;

  /** The reader must have passed the launch's range. */
  constructor(spec: LoopSpec, number: number, reader: ArgumentReader, locate?: Locate) {
    this.#spec = spec;
    this.#number = number;
    this.#reader = reader;
    this.#locate = locate ?? ((_, element, writes) => ({ pointer: reader.pointer(element, writes) }));
    this.#report = spec.checksBounds ? reader.report() : undefined;
  }

  get #namespace(): string {
    return `execplace_stage${this.#number}`;
  }

  write(): StageCode {
    const spec = this.#spec;
    const codes = spec.parameters.flatMap((parameter, position) =>
      parameter.kind === 'token' ? [] : { name: parameter.name, ...this.#codeFor(parameter, position) },
    );
    const all = (part: 'declaration' | 'definition' | 'before' | 'after') =>
      codes.flatMap((each) => each[part] ?? []).join('\n  ');
    const indices = INDICES.slice(0, spec.rank);
    const parameters = [...indices.map((name) => ({ type: 'const long long', name })), ...codes];
    const head = '__device__ __forceinline__ void execplace_body';
    const named = parameters.map(({ type, name }) => `${type} ${name}`).join(',\n');
    const undefines = codes.flatMap(({ name }) => (isUsualName(name) ? `#undef ${name}\n` : []));
    const values = codes.map(({ value }) => value);
    return {
      spec,
      declarations: `namespace ${this.#namespace} {
${all('declaration')}
${head}(${parameters.map(({ type }) => type).join(', ')});
}`,
      definitions: `namespace ${this.#namespace} {
${all('definition')}
${undefines.join('')}
${head}(${quoted('arguments', named)}) {${quoted('body', spec.body)}}
}`,
      before: all('before'),
      after: all('after'),
      call: `${this.#namespace}::execplace_body(${[...indices, ...values].join(', ')});`,
    };
  }

  #codeFor(parameter: Exclude<LoopParameter, { kind: 'token' }>, position: number): ArgumentCode {
    if (parameter.kind === 'data') return this.#dataCode(parameter, position);
    if (parameter.kind === 'reduction') return this.#reductionCode(parameter, position);
    const type = parameter.element?.name;
    return { type: `const ${typeOf(type)}`, value: this.#reader.scalar(type) };
  }

  #reductionCode({ element, combine }: ParameterOf<'reduction'>, position: number): ArgumentCode {
    const reader = this.#reader;
    const type = typeOf(element.name);
    const [value, name] = [`accumulator${this.#number}_${position}`, combinerName(position)];
    const { pointer: partials } = this.#locate(position, element, true) as { pointer: string };
    const signature = `__device__ inline ${type} ${name}(const ${type} a, const ${type} b)`;
    const identity = reader.scalar(element.name);
    const lambda = `[](${type} a, ${type} b) { return ${this.#namespace}::${name}(a, b); }`;
    const reduce = `execplace_loop::reduce(${value}, ${partials}[block], ${lambda});`;
    const carry =
      this.#spec.step === 'round' && `${reader.pointer(element, true)}[block * blockDim.x + threadIdx.x]`;
    return {
      type: `${type}&`,
      value,
      declaration: `${signature};`,
      definition: `${signature} { return ${quoted('combine', combine)}; }`,
      before: `${type} ${value} = ${carry ? `from > 0 ? ${carry} : ` : ''}${identity};`,
      after: carry ? `if (to < each) ${carry} = ${value}; else ${reduce}` : reduce,
    };
  }

  #dataCode({ element, writes, rank }: ParameterOf<'data'>, position: number): ArgumentCode {
    const reader = this.#reader;
    const target = `${writes ? '' : 'const '}${typeOf(element.name)}`;
    const location = this.#locate(position, element, writes);
    const extents = Array.from({ length: rank }, () => reader.scalar('int64'));
    const array = (pointer: string, guard: string, members: readonly unknown[]) => ({
      type: `const execplace_loop::Array<${target}, execplace_loop::${guard}${', long long'.repeat(rank)}>`,
      value: `{${pointer}, {${extents.join(', ')}}, {${members.join(', ')}}}`,
    });
    if ('element' in location) return array('nullptr', 'OwnElement', [`&${location.element}`]);

    const check = this.#report && [this.#report, position, reader.scalar('int64'), reader.scalar('int64')];
    if (rank === 0) return { type: `${target}&`, value: `*${location.pointer}` };
    return array(location.pointer, check ? 'Checked' : 'Unchecked', check || []);
  }
}
