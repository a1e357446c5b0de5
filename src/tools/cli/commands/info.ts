import { type DeviceInfo, type Installation, info } from '../../lab/info.js';
import { figure } from '../../lab/result/wording.js';
import type { Invocation } from '../arguments.js';
import { EXIT } from '../exit-codes.js';
import { aligned, print, printJson } from '../terminal.js';

export async function runInfo({ json }: Invocation): Promise<number> {
  const installation = await info();
  const { simulated, driver, nvrtc, nvrtcFiles, hostKernels, devices, problems } = installation;
  if (json) {
    printJson(installation);
  } else {
    print([
      ...aligned([
        ['Driver', driver ? `CUDA ${driver}` : 'missing'],
        ['NVRTC', nvrtc ?? (driver ? 'missing' : 'not sought without a driver')],
        ...rowsOfFiles(nvrtcFiles),
        ['Host kernels', hostKernels ? 'a C++ compiler builds them' : 'no C++ compiler builds them'],
        ...devices.flatMap(rowsOf),
      ]),
      ...(simulated ? ['', 'This is the simulator, and not a GPU. Unset EXECPLACE_DRIVER to use one.'] : []),
      ...problems.flatMap(({ message }) => ['', ...message.trimEnd().split('\n')]),
    ]);
  }
  return problems.length > 0 ? EXIT.unmet : EXIT.done;
}

const ORIGINS = { toolkit: 'a toolkit', conda: 'a conda environment', pip: "pip's wheels" };

function rowsOfFiles(files: Installation['nvrtcFiles']): string[][] {
  if (!files) return [];
  return [
    ['  From', `${ORIGINS[files.origin]}: ${files.library}`],
    ['  Headers', files.headers.join(', ') || 'none of the toolkit or of CCCL'],
  ];
}

function rowsOf({ ordinal, name, capability, memoryBytes, sms, partitionSizes }: DeviceInfo): string[][] {
  const sizes =
    partitionSizes.length > 16
      ? [...partitionSizes.slice(0, 3), '...', partitionSizes.at(-1)]
      : partitionSizes;
  return [
    [
      `Device ${ordinal}`,
      `${name}: ${sms} SMs, ${figure(memoryBytes / 2 ** 30)} GiB, compute capability ${capability}`,
    ],
    ['  Partitions', sizes.length > 0 ? `${sizes.join(', ')} SMs` : 'none'],
  ];
}
