// A launch's arguments: checked at submission, and written into its command when it is planned.
import { type CommandWriter, type Geometry, putWide } from '../../native/commands.js';
import { ExecPlaceError } from '../../native/errors.js';
import type { DataPlace } from '../../places/data-place.js';
import { invalid } from '../../places/validation.js';
import type { Element } from '../data/element-types.js';
import { DataAccess } from '../data/state.js';
import { copyFor } from '../plan/coherence.js';
import type { Parameter, Signature } from './params.js';

function refusal(parameter: Parameter, index: number, expected: string, value: unknown): ExecPlaceError {
  return invalid(`argument ${index} (${parameter.text})`, expected, value);
}

function checkPointer(parameter: Parameter, index: number, value: unknown): void {
  if (!(value instanceof DataAccess))
    throw refusal(parameter, index, 'an access, such as x.readWrite(), or null', value);
  if (parameter.element !== undefined && parameter.element !== value.data.element) {
    throw refusal(parameter, index, `an access to ${parameter.element.name} data`, value);
  }
  if (!value.writes && !parameter.isConst) {
    throw refusal(
      parameter,
      index,
      'a write() or readWrite(), unless params declares the pointer const',
      value,
    );
  }
}

/** Only accesses to tokens may follow the kernel's own arguments. */
function checkTokens(parameters: readonly Parameter[], values: readonly unknown[]): void {
  const isToken = (value: unknown) => value instanceof DataAccess && value.data.element === undefined;
  if (values.length > parameters.length && values.slice(parameters.length).every(isToken)) return;
  const list = parameters.map(({ text }) => text).join(', ');
  throw new ExecPlaceError(
    'INVALID_ARGUMENT',
    `it takes ${parameters.length} arguments (${list}), but got ${values.length}`,
  );
}

/** A copy, since the caller may change the bytes before the launch is planned. */
function copyStruct(parameter: Parameter, index: number, value: unknown): Uint32Array {
  if (!ArrayBuffer.isView(value) || value.byteLength !== parameter.bytes) {
    throw refusal(parameter, index, `a typed array or DataView of ${parameter.bytes} bytes`, value);
  }
  const words = new Uint32Array(parameter.words);
  new Uint8Array(words.buffer).set(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  return words;
}

/** Returns the accesses among `values`, and replaces each struct in it by a copy. */
export function checkArguments({ parameters }: Signature, values: unknown[]): DataAccess[] {
  if (values.length !== parameters.length) checkTokens(parameters, values);

  let count = values.length - parameters.length;
  for (let i = 0; i < parameters.length; i++) {
    const parameter = parameters[i] as Parameter;
    const value = values[i];
    if (parameter.kind === 'pointer') {
      if (value === null) continue;
      checkPointer(parameter, i, value);
      count++;
    } else if (parameter.kind === 'scalar') {
      const element = parameter.element as Element;
      if (!element.accepts(value)) throw refusal(parameter, i, element.expectation, value);
    } else if (parameter.kind === 'struct') {
      values[i] = copyStruct(parameter, i, value);
    } else if (typeof value !== 'boolean') {
      throw refusal(parameter, i, 'true or false', value);
    }
  }

  // An array that grows by push starts with room for 17.
  const accesses = new Array<DataAccess>(count);
  for (let i = 0, found = 0; found < count; i++) {
    const value = values[i];
    if (typeof value === 'object' && value instanceof DataAccess) accesses[found++] = value;
  }
  return accesses;
}

export function writeLaunch(
  commands: CommandWriter,
  address: number,
  geometry: Geometry,
  { parameters, words: length }: Signature,
  values: readonly unknown[],
  usual: DataPlace,
): void {
  let at = commands.launch(address, geometry, parameters.length, length);
  const { words } = commands;
  for (let i = 0; i < parameters.length; i++) {
    const parameter = parameters[i] as Parameter;
    const value = values[i];
    words[at++] = parameter.words;
    if (parameter.kind === 'pointer') {
      const copy = value === null ? undefined : copyFor(value as DataAccess, usual);
      putWide(words, at, copy === undefined ? 0 : copy.block.address);
    } else if (parameter.kind === 'scalar') {
      (parameter.element as Element).put(words, at, value as number | bigint);
    } else if (parameter.kind === 'bool') {
      words[at] = value ? 1 : 0;
    } else {
      words.set(value as Uint32Array, at);
    }
    at += parameter.words;
  }
}
