// A launch's arguments: checked at submission, and written into its command when it is planned.
import type { CommandWriter } from '../../native/commands.js';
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

function checkPointer(parameter: Parameter, index: number, value: unknown): DataAccess {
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
  return value;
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
  const accesses: DataAccess[] = [];
  let count = values.length;
  for (; count > parameters.length; count--) {
    const extra = values[count - 1];
    if (!(extra instanceof DataAccess) || extra.data.element !== undefined) break;
    accesses.push(extra);
  }
  if (count !== parameters.length) {
    const list = parameters.map(({ text }) => text).join(', ');
    throw new ExecPlaceError(
      'INVALID_ARGUMENT',
      `it takes ${parameters.length} arguments (${list}), but got ${count}`,
    );
  }

  for (let i = 0; i < count; i++) {
    const parameter = parameters[i] as Parameter;
    const value = values[i];
    if (parameter.kind === 'pointer') {
      if (value !== null) accesses.push(checkPointer(parameter, i, value));
    } else if (parameter.kind === 'scalar') {
      const element = parameter.element as Element;
      if (!element.accepts(value)) throw refusal(parameter, i, element.expectation, value);
    } else if (parameter.kind === 'struct') {
      values[i] = copyStruct(parameter, i, value);
    } else if (typeof value !== 'boolean') {
      throw refusal(parameter, i, 'true or false', value);
    }
  }
  return accesses;
}

export function writeArguments(
  commands: CommandWriter,
  { parameters }: Signature,
  values: readonly unknown[],
  usual: DataPlace,
): void {
  for (let i = 0; i < parameters.length; i++) {
    const { kind, element, words } = parameters[i] as Parameter;
    const value = values[i];
    commands.word(words);
    if (kind === 'pointer') {
      commands.wide(value === null ? 0 : (copyFor(value as DataAccess, usual)?.block.address ?? 0));
    } else if (kind === 'bool') {
      commands.word(value ? 1 : 0);
    } else {
      const bits =
        kind === 'struct' ? (value as Uint32Array) : (element as Element).bitsOf(value as number | bigint);
      for (let word = 0; word < words; word++) commands.word(bits[word] as number);
    }
  }
}
