import { readFileSync } from 'node:fs';
import { Kernel, type Param } from 'execplace';
import { sourcePath } from '../harness/paths.js';

/** A process compiles only the kernels that its jobs use, and each of them once. */
function onDemand<const Params extends readonly Param[]>(name: string, params: Params, file = 'kernels.cu') {
  let kernel: Promise<Kernel<Params>> | undefined;
  return () => {
    kernel ??= Kernel.compile({ source: readFileSync(sourcePath(file), 'utf8'), name, params });
    return kernel;
  };
}

const mixParams = ['uint32', 'uint32', 'uint32*', 'const uint32*', 'const uint32*', 'const uint32*'] as const;

const STREAMING = 'ours/streaming.cu';

export const kernels = {
  mix: onDemand('mix', mixParams),
  mixSlowly: onDemand('mix_slowly', mixParams),
  invert: onDemand('invert', ['uint32', 'uint32*']),
  heatStart: onDemand('heat_start', ['int32', 'float64', 'float32*']),
  heatStep: onDemand('heat_step', ['int32', 'const float32*', 'float32*']),
  startChunk: onDemand('start_chunk', ['uint32', 'uint32', 'uint32*'], STREAMING),
  readChunk: onDemand('read_chunk', ['uint32', 'uint32', 'uint32', 'const uint32*', 'uint32*'], STREAMING),
  updateChunk: onDemand('update_chunk', ['uint32', 'uint32', 'uint32', 'uint32*', 'uint32*'], STREAMING),
  relay: onDemand('relay', ['uint32', 'uint32', 'uint32', 'const uint32*', 'uint32*'], 'ours/relay.cu'),
  advance: onDemand('advance', ['uint32', 'const uint32*', 'uint32*'], 'ours/advance.cu'),
  labour: onDemand('labour', ['uint32', 'uint32*'], 'ours/labour.cu'),
};
