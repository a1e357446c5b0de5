// What the real NVRTC makes of fused stages.
import { expect, test } from 'vitest';
import { checkElement } from '../../src/core/data/element-types.js';
import { fusedSourceOf } from '../../src/work/fusion/fused-source.js';
import { sourceOf } from '../../src/work/loops/source.js';
import { describeEachNvrtc } from '../support/nvrtc.js';

const element = checkElement('float32');
const array = (name, writes) => ({ kind: 'data', name, element, writes, rank: 1 });
const loopOf = (body) => ({
  body,
  preamble: '',
  headers: [],
  rank: 1,
  threads: 256,
  parameters: [array('a', false), array('b', true)],
});

/** Which of the kernel's inputs are the first factor of an `fma`. Each register is traced back to a pointer's parameter. */
function contractedInputsOf({ params }, ptx) {
  const inputs = params.flatMap((param, index) =>
    param === 'const float32*' ? `parallelFor_param_${index}` : [],
  );
  const sources = new Map(inputs.map((name, input) => [name, input]));
  const contracted = new Set();
  for (const line of ptx.split('\n')) {
    const [target, ...operands] = line.match(/%\w+|parallelFor_param_\d+/g) ?? [];
    const source = operands.map((operand) => sources.get(operand)).find((input) => input !== undefined);
    if (line.includes('fma.')) contracted.add(source);
    else if (!line.includes('st.')) sources.set(target, source);
  }
  return [...contracted];
}

describeEachNvrtc((compile) => {
  test("a stage's product reaches the next stage's sum only through an integer operation", async () => {
    const { text } = fusedSourceOf({
      stages: [
        { loop: loopOf('b[i] = a[i] * a[i];'), held: [undefined, 0] },
        { loop: loopOf('b[i] = a[i] + 1;'), held: [0, undefined] },
      ],
      scalars: 0,
      lead: 0,
      held: [{ element, isScalar: false, hasMemory: false }],
    });
    const { ptx } = await compile({ text, name: 'parallelFor' });
    const products = Array.from(ptx.matchAll(/mul\.f32\s+(%\w+)/g), ([, register]) => register);
    const summands = Array.from(ptx.matchAll(/add\.f32\s+%\w+, (%\w+)/g), ([, register]) => register);
    // Four unrolled iterations and a last one, with one load and one store each.
    expect([products.length, summands.length]).toEqual([5, 5]);
    expect([ptx.match(/ld\.global\./g).length, ptx.match(/st\.global\./g).length]).toEqual([5, 5]);
    expect(summands.filter((register) => products.includes(register))).toEqual([]);
    expect(ptx).toMatch(/griddepcontrol\.wait/);
    expect(ptx).not.toMatch(/fma\./);
  });

  test.each(['b[i] = a[i] * a[i] + c[i] * c[i];', 'b[i] = c[i] * c[i] + a[i] * a[i];'])(
    'the same product is contracted, alone and with its factors in registers: %s',
    async (body) => {
      const loop = { ...loopOf(body), parameters: [array('a', false), array('c', false), array('b', true)] };
      const copy = loopOf('b[i] = a[i];');
      const held = { element, isScalar: false, hasMemory: false };
      const stages = [
        { loop: copy, held: [undefined, 0] },
        { loop: copy, held: [undefined, 1] },
        { loop, held: [0, 1] },
      ];
      const [alone, fused] = await Promise.all(
        [sourceOf(loop), fusedSourceOf({ stages, scalars: 0, lead: 0, held: [held, held] })].map(
          async (source) =>
            contractedInputsOf(source, (await compile({ text: source.text, name: 'parallelFor' })).ptx),
        ),
      );
      expect(alone).toHaveLength(1);
      expect(fused).toEqual(alone);
    },
  );
});
