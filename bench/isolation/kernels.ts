import { readFileSync } from 'node:fs';
import { Kernel } from 'execplace';
import { sourcePath } from '../harness/paths.js';

export type Kernels = Awaited<ReturnType<typeof compileKernels>>;

export async function compileKernels() {
  const source = readFileSync(sourcePath('isolation/kernels.cu'), 'utf8');
  const [spin, sweep] = await Promise.all([
    Kernel.compile({ source, name: 'spin', params: ['uint32', 'uint32*', 'uint8*'] }),
    Kernel.compile({ source, name: 'sweep', params: ['uint32', 'void*'] }),
  ]);
  return { spin, sweep };
}
