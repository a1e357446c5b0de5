// Items and results as bytes, between processes and in Redis alike. They are stored data, so a change to the encoding
// needs a new version in redis/format.ts. V8's format has a version of its own, and a newer V8 reads the older ones.
import { DefaultDeserializer, serialize } from 'node:v8';
import { ExecPlaceError } from '../../../../native/errors.js';
import { messageOf } from '../../../../places/describing.js';
import { checkLength } from '../../../../places/validation.js';

const MOST_BYTES = 2 ** 30;

/** Node.js documents `_readHostObject` for subclasses, but its types leave it out. */
const Deserializer = DefaultDeserializer as new (
  bytes: Uint8Array,
) => DefaultDeserializer & { _readHostObject(): ArrayBufferView };

/**
 * Gives each view a buffer of its own. `v8.deserialize` would make it a view of the message or of the pool of small
 * Buffers, so its `buffer` would show other items, and transferring that would detach them.
 */
class CopyingDeserializer extends Deserializer {
  override _readHostObject(): ArrayBufferView {
    const view = super._readHostObject();
    const own = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    return Buffer.isBuffer(view) ? Buffer.from(own) : Reflect.construct(view.constructor, [own]);
  }
}

/** `name` is what a refusal calls the value. */
export function encode(name: string, value: unknown): Uint8Array {
  let bytes: Uint8Array;
  try {
    bytes = serialize(value);
  } catch (error) {
    const rule = 'must be a value that structuredClone takes, with no function and no object of execplace';
    throw new ExecPlaceError('INVALID_ARGUMENT', `The ${name} ${rule}: ${messageOf(error)}`);
  }
  checkLength(`The ${name}`, bytes.length, MOST_BYTES, 'bytes');
  return bytes;
}

export function decode(name: string, bytes: Uint8Array): unknown {
  try {
    const deserializer = new CopyingDeserializer(bytes);
    deserializer.readHeader();
    return deserializer.readValue();
  } catch (error) {
    const message = `The ${name} is malformed, or needs a newer Node.js than ${process.version}`;
    throw new ExecPlaceError('INVALID_ARGUMENT', `${message}: ${messageOf(error)}`);
  }
}
