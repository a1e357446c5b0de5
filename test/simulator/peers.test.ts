// Peer access. It lasts as long as the contexts, so each test has a process of its own.
import { expect, test } from 'vitest';
import { runProgram } from '../support/program.js';

const SETUP = `
  import koffi from 'koffi';
  const library = koffi.load('build/Release/libexecplace_simulator.so');
  const callsOf = (name) => Number(library.func('int64_t execplaceSimulatorCalls(str)')(name));
  const staged = () => Number(library.func('int64_t execplaceSimulatorStagedCopies()')());
  const isOpen = (device, isActive = new Int32Array(1)) => {
    library.func('int cuDevicePrimaryCtxGetState(int, void*, void*)')(device, new Uint32Array(1), isActive);
    return isActive[0] === 1;
  };
  const [add, scheduler] = [await compileAdd(), new Scheduler()];
  const x = counter(scheduler);
  const addAt = (...places) => places.forEach((place) => scheduler.on(place).launch(add, one, x.readWrite(), 1));
  const first = ExecPlace.device(0);
  const report = async () =>
    print({ x: (await x.get())[0], staged: staged(), enablings: callsOf('cuCtxEnablePeerAccess') });
`;
const run = (source) => runProgram(SETUP + source, { EXECPLACE_SIMULATOR_DEVICES: '3' });
const TO_AND_FRO = `
  const second = ExecPlace.device(1);
  for (let i = 0; i < 3; i++) addAt(first, second);
  await report();`;

test('is enabled once each way, before the first copy, and opens no other device', async () => {
  expect(await run(`${TO_AND_FRO} print(isOpen(2));`)).toEqual([{ x: 6, staged: 0, enablings: 2 }, false]);
});

test('is left alone while no data moves between the devices', async () => {
  const printed = await run(`
    addAt(first);
    await scheduler.on(ExecPlace.device(1)).launch(add, one, scheduler.data(new Int32Array(1)).readWrite(), 1).done;
    await report();`);
  expect(printed).toEqual([{ x: 1, staged: 0, enablings: 0 }]);
});

test('serves partitions', async () => {
  const printed = await run(`
    const [[a], [b]] = [(await first.split([8])).places, (await ExecPlace.device(2).split([8])).places];
    addAt(a, b, a);
    await report();
    print(isOpen(1));`);
  expect(printed).toEqual([{ x: 3, staged: 0, enablings: 2 }, false]);
});

test("serves a recording's own copies", async () => {
  const printed = await run(`
    const second = ExecPlace.device(1);
    (await scheduler.record(() => addAt(first, second))).launch();
    await report();`);
  expect(printed).toEqual([{ x: 2, staged: 0, enablings: 2 }]);
});

test('may have been enabled by another library, and outlasts the scheduler', async () => {
  const printed = await run(`
    const enable = () =>
      first.activate(() => library.func('int cuCtxEnablePeerAccess(uint64_t, int)')(ExecPlace.device(1).context, 0));
    print(enable());
    ${TO_AND_FRO}
    await scheduler.close();
    print(enable());`);
  expect(printed).toEqual([0, { x: 6, staged: 0, enablings: 3 }, 704]);
});

test('is asked about once where the devices do not allow it, and copies go through the host', async () => {
  const printed = await run(`
    library.func('void execplaceSimulatorAllowPeers(int)')(0);
    ${TO_AND_FRO}
    print(callsOf('cuDeviceCanAccessPeer'));`);
  expect(printed).toEqual([{ x: 6, staged: 5, enablings: 0 }, 2]);
});

test.each([
  ['cuCtxEnablePeerAccess', 711],
  ['cuCtxEnablePeerAccess', 2],
  ['cuDeviceCanAccessPeer', 999],
])('fails no task if %s gives %i', async (name, result) => {
  const fail = `library.func('void execplaceSimulatorFail(str, int, int)')('${name}', 0, ${result});`;
  expect(await run(`${fail} ${TO_AND_FRO} print(callsOf('${name}'));`)).toMatchObject([{ x: 6 }, 2]);
});
