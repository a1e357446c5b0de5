import { Kernel } from 'execplace';
import { expect, test } from 'vitest';
import { expectRejection } from '../../support/fixtures.js';

const refusalOf = async (param) => {
  const compiling = Kernel.compile({ source: '__global__ void f() {}', name: 'f', params: [param] });
  return (await expectRejection(compiling, 'INVALID_ARGUMENT')).message;
};

test.each([
  ['const float*', 'const float32*'],
  ['double *', 'float64*'],
  ['const int', 'int32'],
  ['unsigned long long', 'uint64'],
  ['size_t', 'uint64'],
  ['uint8_t*', 'uint8*'],
])("a parameter of the C type %s is refused with the spelling '%s'", async (cType, spelling) => {
  expect(await refusalOf(cType)).toBe(`params[0] must be written as '${spelling}', but got '${cType}'`);
});

test.each(['float4', 'float**', ''])(
  "the parameter '%s' is refused with the forms that exist",
  async (param) => {
    expect(await refusalOf(param)).toMatch(/must be an element type such as 'float32'/);
  },
);
