import type { KernelSource } from '../../../native/binding.js';
import { checkName } from '../../../places/naming.js';
import { checkOptions, checkText } from '../../../places/validation.js';
import { checkSource } from '../../work/kernels/kernel.js';
import { KERNEL_NAME } from '../../work/loops/source.js';
import type { LoopOptions } from './parallel-for.js';

export interface CheckedLoopOptions {
  readonly preamble: string;
  readonly headers: KernelSource['headers'];
  readonly name: string | undefined;
}

const NONE: CheckedLoopOptions = { preamble: '', headers: [], name: undefined };

export function checkLoopOptions(options: LoopOptions | undefined): CheckedLoopOptions {
  if (options === undefined) return NONE;
  checkOptions('parallelFor', options, ['preamble', 'headers', 'name']);
  const { preamble = '', headers, name } = options;
  return {
    preamble: checkText("parallelFor's preamble", preamble, true),
    // The rules for headers are those of any kernel.
    headers: headers === undefined ? NONE.headers : checkSource({ source: KERNEL_NAME, headers }).headers,
    name: checkName("parallelFor's name", name),
  };
}
