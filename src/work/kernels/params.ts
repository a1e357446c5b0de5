// A kernel's declared parameters.
import type { ArgumentLayout } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import { checkLength, invalid, isIntegerIn } from '../../../places/validation.js';
import type { Access, AccessMode } from '../../core/data/data.js';
import { type Element, type ElementType, findElement, type ScalarOf } from '../../core/data/element-types.js';
import type { PtxParameter } from './ptx.js';

type Pointee = ElementType | 'void';

/** A scalar, a pointer, or a struct of that many bytes passed by value. */
export type Param = ElementType | 'bool' | `${Pointee}*` | `const ${Pointee}*` | { readonly bytes: number };

type AccessTo<Target, Mode extends AccessMode> = Access<
  Target extends ElementType ? Target : ElementType | undefined,
  Mode
> | null;

type ArgumentOf<Declared> = Declared extends ElementType
  ? ScalarOf<Declared>
  : Declared extends 'bool'
    ? boolean
    : Declared extends `const ${infer Target}*`
      ? AccessTo<Target, AccessMode>
      : Declared extends `${infer Target}*`
        ? AccessTo<Target, 'write' | 'readWrite'>
        : ArrayBufferView;

export type ArgumentsOf<Params extends readonly Param[]> = {
  -readonly [Index in keyof Params]: ArgumentOf<Params[Index]>;
};

export interface Parameter {
  readonly index: number;
  /** Where the argument starts among those of a launch command, in 32-bit words. */
  readonly offset: number;
  readonly kind: 'scalar' | 'bool' | 'pointer' | 'struct';
  /** The type of a scalar, or of what a pointer points to. Undefined for `void*`. */
  readonly element: Element | undefined;
  readonly isConst: boolean;
  readonly bytes: number;
  readonly words: number;
  /** The declaration as the user wrote it, for messages. */
  readonly text: string;
}

export interface Signature extends ArgumentLayout {
  readonly parameters: readonly Parameter[];
  // The parameters again, in three groups that are each checked and encoded by a loop of their own.
  readonly pointers: readonly Parameter[];
  readonly smallIntegers: readonly Parameter[];
  readonly others: readonly Parameter[];
}

/** The most bytes that a kernel's arguments can take on any GPU. */
const MOST_BYTES = 32764;

/** The element types of C's scalars, for the error that a parameter copied from the kernel's source gets. */
const C_TYPES: ReadonlyMap<string, ElementType> = new Map([
  ['float', 'float32'],
  ['double', 'float64'],
  ['half', 'float16'],
  ['unsigned char', 'uint8'],
  ['int', 'int32'],
  ['unsigned', 'uint32'],
  ['unsigned int', 'uint32'],
  ['long long', 'int64'],
  ['unsigned long long', 'uint64'],
  ['size_t', 'uint64'],
]);

/** How `params` spells a C type such as `const float *` or `uint8_t`, if it has that type. */
function respell(cType: string): string | undefined {
  const [, qualifier = '', name = '', star] = /^(const )?(\w+(?: \w+)*) ?(\*)?$/.exec(cType) ?? [];
  const type = C_TYPES.get(name) ?? name.replace(/_t$/, '');
  if (!findElement(type)) return undefined;
  return star ? `${qualifier}${type}*` : type;
}

function parse(param: unknown, index: number, offset: number): Parameter {
  const make = (kind: Parameter['kind'], bytes: number, element?: Element, isConst = false): Parameter => {
    const text = typeof param === 'string' ? param : show(param);
    return { index, offset, kind, element, isConst, bytes, words: Math.ceil(bytes / 4), text };
  };
  if (param === 'bool') return make('bool', 1);
  if (typeof param === 'string') {
    const [, qualifier, name, star] = /^(const )?(\w+)(\*)?$/.exec(param) ?? [];
    const element = findElement(name);
    if (star && (element || name === 'void')) return make('pointer', 8, element, qualifier !== undefined);
    if (element && !qualifier) return make('scalar', element.bytes, element);
    const spelling = respell(param);
    if (spelling) throw invalid(`params[${index}]`, `written as '${spelling}'`, param);
  } else if (typeof param === 'object' && param !== null && 'bytes' in param) {
    if (isIntegerIn(param.bytes, 1, MOST_BYTES)) return make('struct', param.bytes);
  }
  const expected =
    "an element type such as 'float32', 'bool', a pointer such as 'const float32*', or { bytes }";
  throw invalid(`params[${index}]`, expected, param);
}

export function parseSignature(params: unknown, isDivisible = false): Signature {
  if (!Array.isArray(params)) throw invalid('params', "an array such as ['int32', 'float32*']", params);
  checkLength('params', params.length, MOST_BYTES, 'entries');
  const parameters: Parameter[] = [];
  let words = 0;
  for (const [index, param] of params.entries()) {
    const parameter = parse(param, index, words);
    parameters.push(parameter);
    words += parameter.words;
  }
  const isSmallInteger = ({ kind, element, words }: Parameter) =>
    kind === 'scalar' && element?.isInteger && words === 1;
  return {
    parameters,
    pointers: parameters.filter(({ kind }) => kind === 'pointer'),
    smallIntegers: parameters.filter(isSmallInteger),
    others: parameters.filter((parameter) => parameter.kind !== 'pointer' && !isSmallInteger(parameter)),
    offsets: parameters.map(({ offset }) => offset),
    words,
    isDivisible,
  };
}

/** Checks the declared parameters against the sizes that the compiled kernel really has. */
export function checkSignature({ parameters }: Signature, sizes: readonly number[]): void {
  if (sizes.length !== parameters.length) {
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `it has ${sizes.length} parameters, but params lists ${parameters.length}`,
    );
  }
  for (const [index, { bytes, text }] of parameters.entries()) {
    if (bytes === sizes[index]) continue;
    const message = `its parameter ${index} has ${sizes[index]} bytes, but params[${index}], ${text}, has ${bytes}`;
    throw new ExecPlaceError('INVALID_ARGUMENT', message);
  }
}

const warnings = new Set<string>();

/** Warns, once, of each float that is declared as something else of its size, and of the reverse. */
export function warnOfTypes(kernel: string, { parameters }: Signature, found: readonly PtxParameter[]): void {
  for (const [index, { kind, bytes }] of found.entries()) {
    const declared = parameters[index] as Parameter;
    // A 16-bit float may be passed as its bits.
    if (kind === 'bits' || declared.kind === 'struct' || bytes < 4) continue;
    const isDeclaredFloat = declared.kind === 'scalar' && !declared.element?.isInteger;
    if (isDeclaredFloat === (kind === 'float')) continue;
    const real =
      kind === 'float'
        ? `a ${bytes === 4 ? 'float' : 'double'}`
        : `a ${8 * bytes}-bit integer${bytes === 8 ? ' or a pointer' : ''}`;
    const message = `Parameter ${index} of kernel ${show(kernel)} is ${real}, but params[${index}] is ${declared.text}. The argument's bits are passed as they are, with no conversion`;
    if (!warnings.has(message))
      process.emitWarning(message, { type: 'ExecPlaceWarning', code: 'EXECPLACE_PARAM_TYPE' });
    warnings.add(message);
  }
}
