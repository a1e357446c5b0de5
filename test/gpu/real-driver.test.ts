// What the simulator cannot show.
import { ExecPlace, Kernel } from 'execplace';
import { describe, expect, test } from 'vitest';
import { counter, expectRejection, expectThrow, newScheduler, one, read } from '../support/fixtures.js';
import { runProgram } from '../support/program.js';

const PTX = `.version 7.0
.target sm_70
.address_size 64
.visible .entry put(.param .u64 x, .param .u32 value) {
  .reg .u64 %address;
  .reg .u32 %value;
  ld.param.u64 %address, [x];
  ld.param.u32 %value, [value];
  st.global.u32 [%address], %value;
  ret;
}`;
const put = { name: 'put', params: ['int32*', 'int32'] };

describe.skipIf(ExecPlace.deviceCount() === 0)('on a real GPU', () => {
  test.each([
    ['text', PTX],
    ['a file from Windows', Buffer.from(`\uFEFF${PTX.replaceAll('\n', '\r\n')}`)],
  ])('PTX runs, given as %s', async (_, image) => {
    const kernel = await Kernel.load({ ...put, image });
    const scheduler = newScheduler();
    const x = counter(scheduler);
    scheduler.on(ExecPlace.device(0)).launch(kernel, one, x.write(), 9);
    expect(await read(x)).toBe(9);
  });

  test("bad PTX carries the assembler's log", async () => {
    await expectRejection(
      Kernel.load({ ...put, image: PTX.replace('ret;', 'bogus;') }),
      'COMPILE_FAILED',
      /line 10.*bogus/,
    );
  });

  test("a block beyond the kernel's launch bounds is refused at submission", async () => {
    const device = ExecPlace.device(0);
    const source = 'extern "C" __global__ void __launch_bounds__(64) narrow() {}';
    const narrow = await Kernel.compile({ name: 'narrow', params: [], source });
    expectThrow(
      () => newScheduler().on(device).launch(narrow, { grid: 1, block: 128 }),
      'INVALID_ARGUMENT',
      /at most 64 threads/,
    );
  });

  test('compiling creates no context', async () => {
    const printed = await runProgram(`
      const { default: koffi } = await import('koffi');
      await compileAdd();
      const [flags, isActive] = [new Uint32Array(1), Int32Array.of(-1)];
      koffi.load('libcuda.so.1').func('int cuDevicePrimaryCtxGetState(int, void*, void*)')(0, flags, isActive);
      print(isActive[0]);`);
    expect(printed).toEqual([0]);
  });
});
