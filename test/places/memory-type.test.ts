import { ExecPlace, memoryTypeOf } from 'execplace/places';
import koffi from 'koffi';
import { expect, test } from 'vitest';
import { cu } from '../support/driver.js';
import { expectThrow } from '../support/fixtures.js';

test('memoryTypeOf tells the four kinds apart, also inside an allocation', () => {
  const device = ExecPlace.device(0);
  const addresses = device.activate(() => [
    cu.allocate(64),
    cu.allocatePinned(64, 0),
    cu.allocateManaged(64, 1),
  ]);
  expect(addresses.map((address) => memoryTypeOf(address + 8n))).toEqual(['device', 'pinned', 'managed']);
  expect(memoryTypeOf(new DataView(koffi.view(addresses[1], 64), 8))).toBe('pinned');
  for (const plain of [new Float32Array(4), Buffer.from('text'), new Uint8Array(0), 0n, 0x1234n]) {
    expect(memoryTypeOf(plain)).toBe('non-cuda');
  }
  device.activate(() => [cu.free(addresses[0]), cu.freePinned(addresses[1]), cu.free(addresses[2])]);
});

test.each([4096, -1n, 2n ** 64n, null, [1]])('memoryTypeOf refuses %s', (value) => {
  expectThrow(() => memoryTypeOf(value), 'INVALID_ARGUMENT');
});
