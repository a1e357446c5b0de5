import fc from 'fast-check';
import { expect, test } from 'vitest';
import { entryOf, itemOf, jobDataOf, replyOfEntry } from '../../../src/tools/pool/redis/format.js';
import { replyOfError, replyOfResult, resultOf } from '../../../src/tools/pool/wire/replies.js';
import { decode, encode } from '../../../src/tools/pool/wire/values.js';

const roundTrip = (value) => decode('item', encode('item', value));

function framed(json: string, ...contents: number[]): Buffer {
  return Buffer.concat([
    Buffer.from(Uint32Array.of(json.length).buffer),
    Buffer.from(json),
    Buffer.from(contents),
  ]);
}

test("version 1's bytes are written and read as ever", () => {
  const value = {
    a: [1.5, 'x', null, true, undefined, -0, Number.NaN, 2n],
    b: Int16Array.of(1, -2),
    c: Buffer.of(9),
  };
  const bytes = framed(
    '{"a":["Array",1.5,"x",null,true,["undefined"],["number","-0"],["number","NaN"],["bigint","2"]],' +
      '"b":["Int16Array",4],"c":["Buffer",1]}',
    ...[1, 0, 0xfe, 0xff, 9],
  );
  const data = { version: 1, item: bytes.toString('base64') };
  expect(jobDataOf(encode('item', value))).toEqual(data);
  expect(decode('item', itemOf(data))).toEqual(value);

  const entry = ['job', 'id', 'version', '1', 'reply', Buffer.from('000100000037', 'hex')];
  expect(entryOf('id', replyOfResult(7))).toEqual(entry);
  expect(resultOf(replyOfEntry(entry.map((part) => Buffer.from(part))))).toBe(7);
  expect(() => replyOfEntry(entry.with(3, '2').map((part) => Buffer.from(part)))).toThrow(/format version 2/);

  const error = Object.assign(new TypeError('m', { cause: 1 }), { stack: 's', code: 'C' });
  const json = '{"name":"TypeError","message":"m","stack":"s","code":"C","cause":{"value":1}}';
  const failure = Buffer.concat([Buffer.of(1), framed(json)]);
  expect(replyOfError(error)).toEqual(failure);
  expect(() => resultOf(failure)).toThrow(error);
});

test('plain values and typed arrays come back as they were', () => {
  const anything = fc.anything({ withBigInt: true, withTypedArray: true, stringUnit: 'binary' });
  fc.assert(fc.property(anything, (value) => void expect(roundTrip(value)).toEqual(value)));
  const awkward = [
    JSON.parse('{"__proto__":{"x":1}}'),
    ['undefined'],
    '\ud800',
    BigUint64Array.of(1n),
    -Infinity,
  ];
  expect(roundTrip(awkward)).toStrictEqual(awkward);
});

test('a view sends only its own bytes, and arrives with a buffer of its own', () => {
  const view = new Float64Array(2 ** 16).fill(3).subarray(100, 102);
  expect(encode('item', view)).toHaveLength(4 + '["Float64Array",16]'.length + 16);
  expect(new Float64Array(roundTrip(view).buffer)).toEqual(Float64Array.of(3, 3));
});

const cycle = { next: {} };
cycle.next = cycle;

test.each([
  [{ a: [0, () => {}] }, /The item's 'a.1' must be a plain value or a typed array.*Function/],
  [new Map(), /The item must be a plain value/],
  [{ buffer: new ArrayBuffer(1) }, /'buffer' must be a plain value/],
  [{ own: new (class Own {})() }, /but got Own/],
  [cycle, /refers to itself/],
  [{ sparse: new Array(2 ** 31) }, /at most 16777216 members/],
  [{ twice: Array(17).fill(new Uint8Array(2 ** 26)) }, /at most 1073741824 bytes/],
])('what cannot be sent is refused: %#', (value, message) => {
  expect(() => encode('item', value)).toThrow(message);
});

test.each([
  [Buffer.of(1), /ends too soon/],
  [framed('["Float32Array",8]', 0), /ends too soon/],
  [framed('["Float32Array",1]', 0), /multiple of 4/],
  [framed('["Function","x"]'), /unknown tag 'Function'/],
  [framed('1', 0), /left over/],
  [framed('{'), /JSON/],
])('malformed bytes are refused: %#', (bytes, message) => {
  expect(() => decode('item', bytes)).toThrow(message);
});

test('anything that is thrown can be sent', () => {
  const looped = new Error('loop');
  looped.cause = looped;
  const deep = Array.from({ length: 100 }).reduce((inner) => [inner], 0);
  expect(() => resultOf(replyOfError(looped))).toThrow('loop');
  expect(() => resultOf(replyOfError(new Error('deep', { cause: deep })))).toThrow('deep');
  expect(() => resultOf(replyOfError(new Map()))).toThrow('Map(0) {}');
});
