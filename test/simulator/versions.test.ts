// The simulator as each driver that the README names, and what a program sees on each.
import { describe, expect, test } from 'vitest';
import { runNode, runProgram } from '../support/program.js';

const SETUP = `
  import koffi from 'koffi';
  const library = koffi.load('build/Release/libexecplace_simulator.so');
  const callsOf = (name) => Number(library.func('int64_t execplaceSimulatorCalls(str)')(name));
  const device = ExecPlace.device(0);
`;
const runOn = (version, source) => runProgram(SETUP + source, { EXECPLACE_SIMULATOR_CUDA: version });

test.each([
  ['12.0', /^UNSUPPORTED .*12\.3/, /^UNSUPPORTED .*12\.4/],
  ['12.3', /^works/, /^UNSUPPORTED .*12\.4/],
  ['12.4', /^works/, /^works/],
  ['12.9', /^works/, /^works/],
  ['13.2', /^works/, /^works/],
])('CUDA %s has the loops and partitions that the README says', async (version, loops, partitions) => {
  const printed = await runOn(
    version,
    `const [add, scheduler] = [await compileAdd(), new Scheduler()];
    const x = counter(scheduler);
    const submit = () => scheduler.on(device).launch(add, one, x.readWrite(), 1);
    print(await failureOf(() => scheduler.record(submit, { times: 2 })) ?? 'works');
    print(await failureOf(() => device.split([8])) ?? 'works');
    submit();
    print((await x.get())[0]);`,
  );
  expect(printed).toEqual([expect.stringMatching(loops), expect.stringMatching(partitions), 1]);
});

test.each([
  ['12.4', 0],
  ['12.5', 801],
  ['12.9', 801],
  ['13.0', 0],
])(
  "on CUDA %s cuStreamGetCtx gives %i for a partition's stream, and sharing takes it",
  async (version, result) => {
    const printed = await runOn(
      version,
      `const [place] = (await ExecPlace.device(1).split([8])).places;
    const [stream, add, scheduler] = [place.pickStream(), await compileAdd(), new Scheduler()];
    print(library.func('int cuStreamGetCtx(uint64_t, void*)')(stream, new BigUint64Array(1)));
    const fill = library.func('int cuMemsetD32Async(uint64_t, int, size_t, uint64_t)');
    const memory = new BigUint64Array(1);
    place.activate(() => library.func('int cuMemAlloc_v2(void*, size_t)')(memory, 4));
    place.activate(() => fill(memory[0], 10, 1, stream));

    const x = scheduler.adopt({ pointer: memory[0], dtype: 'int32', shape: [1], stream });
    scheduler.startAfter(stream);
    scheduler.on(place).launch(add, one, x.readWrite(), 1);
    print((await x.get())[0]);
    const loan = await scheduler.lend(x.write(), { stream });
    place.activate(() => fill(loan.pointer, 20, 1, stream));
    loan.close();
    scheduler.on(place).launch(add, one, x.readWrite(), 1);
    await scheduler.finishInto(stream);
    print((await x.get())[0]);`,
    );
    expect(printed).toEqual([result, 11, 21]);
  },
);

test('a version that the simulator does not know is refused', async () => {
  const program = "import('execplace').then(({ ExecPlace }) => ExecPlace.device(0))";
  expect(await runNode(['-e', program], { EXECPLACE_SIMULATOR_CUDA: '12' })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('EXECPLACE_SIMULATOR_CUDA is "12", but must be a version from 12.0 to'),
  });
});

describe('cuDevSmResourceSplit', () => {
  test('makes unequal partitions in one call, with no context between', async () => {
    const program = `
      await device.split([8, 20, 'rest', 40]);
      print(['cuDevSmResourceSplit', 'cuGreenCtxCreate'].map(callsOf));`;
    expect(await runOn('13.1', program)).toEqual([[1, 4]]);
    expect(await runOn('13.0', program)).toEqual([[0, 6]]);
  });

  test('gives the sizes and the errors that older drivers give', async () => {
    const program = `
      const requests = [[1], [16, 'rest'], ['rest', 7, 9], ['rest'], [66, 60], [66, 66], [120, 8], [128, 4], [132],
        [132, 'rest'], [124, 16], [8, 8, 8], [24, 'rest', 8], Array(16).fill(8), Array(18).fill(1)];
      const tryAll = async (place) => {
        for (const sizes of requests) {
          print(await failureOf(async () => {
            const partition = await place.split(sizes);
            print(partition.places.map(({ smCount }) => smCount));
            await partition.close();
          }) ?? null);
        }
      };
      await tryAll(device);
      for (const place of (await device.split([24, 'rest'])).places) await tryAll(place);`;
    const expected = await runOn('13.0', program);
    expect(expected).toContainEqual([108, 8, 16]);
    for (const version of ['12.4', '13.2']) expect(await runOn(version, program)).toEqual(expected);
  });

  test('is named if it fails, and leaves the device free', async () => {
    const printed = await runOn(
      '13.2',
      `library.func('void execplaceSimulatorFail(str, int, int)')('cuDevSmResourceSplit', 0, 999);
      print([await failureOf(() => device.split([8, 16])), await failureOf(() => device.split([8, 16]))]);`,
    );
    expect(printed).toEqual([[expect.stringMatching(/^CUDA_ERROR .*cuDevSmResourceSplit failed/), null]]);
  });
});
