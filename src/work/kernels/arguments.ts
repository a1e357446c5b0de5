// A launch's arguments: checked at submission, and written into its command when it is planned.
// Pointers and small integers have loops of their own, which halves the cost of both steps.
import { putWide } from '../../../native/commands.js';
import { ExecPlaceError } from '../../../native/errors.js';
import type { DataPlace } from '../../../places/data-place.js';
import { checkLength, invalid, isOfOtherCopy } from '../../../places/validation.js';
import { addressFor, instanceFor } from '../../core/data/accesses.js';
import type { Element } from '../../core/data/element-types.js';
import { DataAccess } from '../../core/data/logical-data.js';
import type { Parameter, Signature } from './params.js';

const MOST_ACCESSES = 2 ** 20;

/** For the accesses that a task declares. Those to tiled data may be expanded into more. */
export function checkAccessCount(count: number): void {
  checkLength('A task', count, MOST_ACCESSES, 'accesses');
}

function refusal({ index, text }: Parameter, expected: string, value: unknown): ExecPlaceError {
  return invalid(`the argument for params[${index}] (${text})`, expected, value);
}

function checkPointer(parameter: Parameter, value: unknown): DataAccess {
  if (!(value instanceof DataAccess))
    throw refusal(parameter, 'an access, such as x.readWrite(), or null', value);
  if (parameter.element !== value.data.element && parameter.element !== undefined) {
    throw refusal(parameter, `an access to ${parameter.element.name} data`, value);
  }
  if (!(parameter.isConst || value.writes)) {
    throw refusal(parameter, 'a write() or readWrite(), unless params declares the pointer const', value);
  }
  if (value.writes) checkNotConstant(value);
  return value;
}

function checkNotConstant({ data }: DataAccess): void {
  if (!data.variable?.isConstant) return;
  throw new ExecPlaceError(
    'INVALID_ARGUMENT',
    `a kernel cannot write ${data}, which is __constant__. Pass a read(), and change it with set() or copy()`,
  );
}

/** The kernel finds a variable by its name, so it sees only its own module's, and only in the variable's own memory. */
function checkVariable(module: object | undefined, access: DataAccess): void {
  const { data, at, writes } = access;
  if (data.variable?.module !== module)
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `${data} is a variable of another module. Get the kernel from that one, or pass the data as a pointer`,
    );
  if (at !== undefined && at !== data.adoptedPlace)
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `it cannot use its variable, ${data}, in ${at}. Leave the data place out`,
    );
  if (writes) checkNotConstant(access);
}

/** Returns the value to keep. For a struct that is a copy, since the caller may change it before the launch is planned. */
function checkValue(parameter: Parameter, value: unknown): unknown {
  const { kind, element, bytes } = parameter;
  if (kind === 'struct') {
    if (!ArrayBuffer.isView(value) || value.byteLength !== bytes) {
      throw refusal(parameter, `a typed array or DataView of ${bytes} bytes`, value);
    }
    const words = new Int32Array(parameter.words);
    new Uint8Array(words.buffer).set(new Uint8Array(value.buffer, value.byteOffset, bytes));
    return words;
  }
  if (element ? element.accepts(value) : typeof value === 'boolean') return value;
  throw refusal(parameter, element?.expectation ?? 'true or false', value);
}

/** Only accesses to tokens and to its module's variables may follow the kernel's own arguments. */
function trailingAccesses(
  { parameters }: Signature,
  values: readonly unknown[],
  module: object | undefined,
): DataAccess[] {
  checkAccessCount(values.length);
  const extras = values.slice(parameters.length);
  const mayTrail = (value: unknown): value is DataAccess =>
    value instanceof DataAccess && (!value.data.element || value.data.variable !== undefined);
  if (extras.length > 0 && extras.every(mayTrail)) {
    for (const access of extras) if (access.data.element) checkVariable(module, access);
    return extras;
  }
  const foreign = extras.find((value) => isOfOtherCopy(value));
  if (foreign)
    throw invalid("each argument after the kernel's own", 'an access to a token or a variable', foreign);
  const list = parameters.map(({ text }) => text).join(', ');
  const message = `it takes ${parameters.length} arguments (${list}), but got ${values.length}`;
  throw new ExecPlaceError('INVALID_ARGUMENT', message);
}

/** Returns the accesses among `values`, and replaces each struct in it by a copy. */
export function checkArguments(signature: Signature, values: unknown[], module?: object): DataAccess[] {
  const trailing =
    values.length === signature.parameters.length ? undefined : trailingAccesses(signature, values, module);
  const { pointers, smallIntegers, others } = signature;
  for (let i = 0; i < smallIntegers.length; i++) {
    const parameter = smallIntegers[i] as Parameter;
    const value = values[parameter.index];
    if (!(parameter.element as Element).acceptsInteger(value)) checkValue(parameter, value);
  }
  for (let i = 0; i < others.length; i++) {
    const parameter = others[i] as Parameter;
    values[parameter.index] = checkValue(parameter, values[parameter.index]);
  }

  // Made at the length that it has unless a pointer is null, since growing it would cost more than filling it.
  const accesses = new Array<DataAccess>(pointers.length);
  let count = 0;
  for (let i = 0; i < pointers.length; i++) {
    const parameter = pointers[i] as Parameter;
    const value = values[parameter.index];
    if (value !== null) accesses[count++] = checkPointer(parameter, value);
  }
  while (accesses.length > count) accesses.pop();
  return trailing === undefined ? accesses : accesses.concat(trailing);
}

/** `checkArguments`, for those that `parallelFor` has laid out. They suit the kernel, and only tokens follow its own. */
export function checkLoopArguments({ parameters, pointers }: Signature, values: unknown[]): DataAccess[] {
  if (values.length > parameters.length) checkAccessCount(values.length);
  const accesses = new Array<DataAccess>(pointers.length + values.length - parameters.length);
  let count = 0;
  for (; count < pointers.length; count++) {
    const access = values[(pointers[count] as Parameter).index] as DataAccess;
    if (access.writes) checkNotConstant(access);
    accesses[count] = access;
  }
  for (let at = parameters.length; at < values.length; at++) accesses[count++] = values[at] as DataAccess;
  return accesses;
}

/** Writes checked values into `words`, from `start` on. */
export function writeArguments(
  { pointers, smallIntegers, others }: Signature,
  values: readonly unknown[],
  usual: DataPlace,
  words: Int32Array,
  start: number,
): void {
  for (let i = 0; i < pointers.length; i++) {
    const { index, offset } = pointers[i] as Parameter;
    const value = values[index];
    const at = start + offset;
    if (value === null) {
      words[at] = words[at + 1] = 0;
      continue;
    }
    const instance = instanceFor(value as DataAccess, usual);
    if (instance === undefined) {
      putWide(words, at, addressFor(value as DataAccess, usual));
    } else {
      words[at] = instance.lowWord;
      words[at + 1] = instance.highWord;
    }
  }
  for (let i = 0; i < smallIntegers.length; i++) {
    const { index, offset } = smallIntegers[i] as Parameter;
    words[start + offset] = values[index] as number;
  }
  for (let i = 0; i < others.length; i++) {
    const { index, offset, kind, element } = others[i] as Parameter;
    const value = values[index];
    if (element) element.put(words, start + offset, value as number | bigint);
    else if (kind === 'bool') words[start + offset] = value ? 1 : 0;
    else words.set(value as Int32Array, start + offset);
  }
}
