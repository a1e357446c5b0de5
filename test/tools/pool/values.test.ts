import { expect, test } from 'vitest';
import { entryOf, itemOf, jobDataOf, replyOfEntry } from '../../../src/tools/pool/redis/format.js';
import { replyOfError, replyOfResult, resultOf } from '../../../src/tools/pool/wire/replies.js';
import { decode, encode } from '../../../src/tools/pool/wire/values.js';

const roundTrip = (value) => decode('item', encode('item', value));

/** In version 15 of V8's format. */
const bytesOf = (text: string) => Buffer.from(`\xff\x0f${text}`, 'latin1');

test("version 1's bytes are written and read as ever", () => {
  const value = { a: 'x', b: Int16Array.of(1, -2), c: Buffer.of(9) };
  const bytes = bytesOf('o"\x01a"\x01x"\x01b\\\x03\x04\x01\x00\xfe\xff"\x01c\\\x0a\x01\x09{\x03');
  const data = { version: 1, item: bytes.toString('base64') };
  expect(jobDataOf(encode('item', value))).toEqual(data);
  expect(decode('item', itemOf(data))).toStrictEqual(value);

  const entry = ['job', 'id', 'version', '1', 'reply', bytesOf('o"\x06resultT{\x01')];
  expect(entryOf('id', replyOfResult(true))).toEqual(entry);
  expect(resultOf(replyOfEntry(entry.map((part) => Buffer.from(part))))).toBe(true);
  expect(() => replyOfEntry(entry.with(3, '2').map((part) => Buffer.from(part)))).toThrow(/format version 2/);

  const error = Object.assign(new TypeError('m', { cause: true }), { stack: 's', code: 'C' });
  const failure = bytesOf(
    'o"\x05erroro"\x04name"\x09TypeError"\x07message"\x01m"\x05stack"\x01s"\x04code"\x01C' +
      '"\x05causeo"\x05valueT{\x01{\x05{\x01',
  );
  expect(replyOfError(error)).toEqual(failure);
  expect(() => resultOf(failure)).toThrow(error);
});

test('values are cloned, and an instance of a class becomes a plain object', () => {
  const value = { when: new Date(0), map: new Map([[1n, new Set([-0.5])]]), buffer: new ArrayBuffer(1) };
  value.self = value;
  expect(roundTrip(value)).toStrictEqual(value);
  expect(roundTrip(Object.assign(new (class Own {})(), { x: 1 }))).toStrictEqual({ x: 1 });
});

test('a view sends only its own bytes, and arrives with a buffer of its own', () => {
  const { buffer } = new Float64Array(2 ** 16).fill(3);
  const views = [new Float64Array(buffer, 800, 2), Buffer.from(buffer, 8, 16), new DataView(buffer, 8, 16)];
  expect(encode('item', views).length).toBeLessThan(100);
  const copies = roundTrip(views);
  expect(copies.map((copy) => copy.constructor)).toEqual([Float64Array, Buffer, DataView]);
  for (const copy of copies) expect(new Float64Array(copy.buffer)).toEqual(Float64Array.of(3, 3));
});

test.each([
  [() => ({ a: [function own() {}] }), /The item must be a value that structuredClone takes.*function own/],
  [() => new Uint8Array(2 ** 30), /at most 1073741824 bytes/],
])('what cannot be sent is refused: %#', (make, message) => {
  expect(() => encode('item', make())).toThrow(message);
});

test.each([
  ['no bytes', Buffer.of()],
  ['a view that is cut short', bytesOf('\\\x07\x08\x00')],
  ['an unknown kind of view', bytesOf('\\\x63\x01\x00')],
  ['a later version', Buffer.from('\xff\x63T', 'latin1')],
])('decoding refuses %s', (_, bytes) => {
  expect(() => decode('item', bytes)).toThrow(`malformed, or needs a newer Node.js than ${process.version}`);
});

test('anything that is thrown can be sent', () => {
  const looped = new Error('loop');
  looped.cause = looped;
  expect(() => resultOf(replyOfError(looped))).toThrow('loop');
  expect(() => resultOf(replyOfError(new Error('outer', { cause: { looped } })))).toThrow('outer');
  expect(() => resultOf(replyOfError({ own() {} }))).toThrow('{ own: [Function: own] }');
  expect(() => resultOf(replyOfError(undefined))).toThrow();
});
