import { readFileSync } from 'node:fs';
import { Kernel, type Param } from 'execplace';
import { sourcePath } from '../harness/paths.js';

const source = readFileSync(sourcePath('kernels.cu'), 'utf8');

/** A process compiles only the kernels that its jobs use, and each of them once. */
function onDemand<const Params extends readonly Param[]>(name: string, params: Params) {
  let kernel: Promise<Kernel<Params>> | undefined;
  return () => {
    kernel ??= Kernel.compile({ source, name, params });
    return kernel;
  };
}

const mixParams = ['uint32', 'uint32', 'uint32*', 'const uint32*', 'const uint32*', 'const uint32*'] as const;

export const kernels = {
  mix: onDemand('mix', mixParams),
  mixSlowly: onDemand('mix_slowly', mixParams),
  invert: onDemand('invert', ['uint32', 'uint32*']),
  heatStart: onDemand('heat_start', ['int32', 'float64', 'float32*']),
  heatStep: onDemand('heat_step', ['int32', 'const float32*', 'float32*']),
};
