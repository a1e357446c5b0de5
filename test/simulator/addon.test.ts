// The addon against the rules of Node-API.
import { constants } from 'node:buffer';
import { expect, test } from 'vitest';
import { runProgram } from '../support/program.js';

const ADDON = "const { addon } = await import('./dist/native/binding.js');";

test.skipIf(constants.MAX_LENGTH > 2 ** 32)(
  'a view that Node.js refuses gives its slab up once',
  async () => {
    const printed = await runProgram(`${ADDON}
    const { handle, address } = addon.allocateHost(4096);
    print(await failureOf(() => addon.view(handle, address, 2 ** 33)));
    await addon.finishCleanups();
    print(new Uint8Array(addon.view(handle, address, 4096))[0]);`);
    expect(printed).toEqual([expect.stringMatching(/^ERR_BUFFER_TOO_LARGE/), 0]);
  },
);

test('a refused call does not keep the process alive', async () => {
  const printed = await runProgram(`${ADDON}
    const { handle } = addon.allocateHost(4096);
    addon.drop([handle]);
    print(await failureOf(() => addon.closeChannel(handle)));`);
  expect(printed).toEqual([expect.stringMatching(/^CLOSED/)]);
});
