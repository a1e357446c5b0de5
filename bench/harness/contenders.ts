export const SYSTEMS = ['ours', 'cudastf', 'driver', 'cupy', 'python', 'pytorch', 'cusolver'] as const;
export type System = (typeof SYSTEMS)[number];

/** The empty round trip is no system of its own: it completes the driver's side of the latency target. */
export type ProgramName = System | 'round-trip' | 'ours-with-c' | 'torch-compile';

export function systemOf(program: ProgramName): System {
  if (program === 'ours-with-c') return 'ours';
  if (program === 'torch-compile') return 'pytorch';
  return program === 'round-trip' ? 'driver' : program;
}

/** A contender is one way to use a system. */
export const CONTENDERS = {
  'ours-auto': { program: 'ours', label: 'execplace, automatic' },
  'ours-off': { program: 'ours', label: 'execplace, replay off' },
  'ours-unfused': { program: 'ours', label: 'execplace, fusion off' },
  'ours-recorded': { program: 'ours', label: 'execplace, recorded' },
  'ours-looped': { program: 'ours', label: 'execplace, device loop' },
  'ours-c': { program: 'ours-with-c', label: 'execplace, bodies in C' },
  'cudastf-stream': { program: 'cudastf', label: 'CUDASTF, stream backend' },
  'cudastf-graph': { program: 'cudastf', label: 'CUDASTF, graph backend' },
  'cudastf-once': { program: 'cudastf', label: 'CUDASTF, instantiated once' },
  'cudastf-raw': { program: 'cudastf', label: 'CUDASTF, raw kernels, instantiated once' },
  'driver-loop': { program: 'driver', label: 'driver loop' },
  'driver-graph': { program: 'driver', label: 'hand-built graph' },
  'round-trip': { program: 'round-trip', label: 'empty round trip to a spinning native thread' },
  cupy: { program: 'cupy', label: 'CuPy' },
  'cupy-raw': { program: 'cupy', label: 'CuPy, raw kernels' },
  'cupy-graph': { program: 'cupy', label: 'CuPy, raw kernels in a graph' },
  'cupy-fuse': { program: 'cupy', label: '`cupy.fuse`' },
  'cupy-fuse-graph': { program: 'cupy', label: '`cupy.fuse`, in a graph' },
  python: { program: 'python', label: 'plain Python' },
  'pytorch-graph': { program: 'pytorch', label: 'PyTorch, hand-made graphs' },
  'torch-compile': { program: 'torch-compile', label: '`torch.compile`' },
  'torch-compile-graph': { program: 'torch-compile', label: '`torch.compile`, in a graph' },
  cusolver: { program: 'cusolver', label: 'one cuSOLVER call' },
} as const satisfies Record<string, { program: ProgramName; label: string }>;

export type Contender = keyof typeof CONTENDERS;
export const labelOf = (contender: Contender): string => CONTENDERS[contender].label;
