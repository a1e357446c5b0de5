// Says what to do about a failed compilation, where the compiler's log does not.
import type { KernelSource, NvrtcInfo } from '../../../../native/binding.js';
import { majorOf, type Origin, originOf } from './layout.js';

/** As NVRTC, GCC and Clang word it. */
const MISSING_HEADER = /open source file "(.+?)"|fatal error: (?:(.+?): No such file|'(.+?)' file not found)/;

const HOST_HEADERS = [
  ...[
    'iostream',
    'iomanip',
    '[fios]stream',
    'string',
    'vector',
    '(unordered_)?(map|set)',
    'memory',
    'random',
  ],
  ...[
    'chrono',
    'thread',
    'mutex',
    'stdexcept',
    'filesystem',
    'ctime',
    '(time|unistd|omp|mpi)\\.h',
    'sys/\\w+\\.h',
  ],
  ...[
    '(cublas|cudnn|cufft|cusolver|cusparse|nccl)\\w*\\.h',
    'cuda_profiler_api\\.h',
    '(nvtx3/)?nvToolsExt\\w*\\.h',
    'helper_(cuda|functions)\\.h',
  ],
  ...['thrust/(host|device)_vector\\.h', '(torch|ATen)/[\\w/]+\\.h'],
].join('|');

const HOST_CODE = new RegExp(
  [
    `#[ \\t]*include[ \\t]*[<"](${HOST_HEADERS})[>"]`,
    '\\bmain(?=\\s*\\()',
    '<<<',
    '\\bstd::(cout|cerr|vector|string)\\b',
    '\\bcuda(Malloc|Free|Mem|Event|Stream|Device|[GS]etDevice|GetLastError|GetErrorString)\\w*(?=\\s*\\()',
  ].join('|'),
  'g',
);

const COMPLAINT_OF_HOST_CODE =
  /not allowed in JIT mode|(identifier|member) "(cuda[A-Z]\w+|cout|cerr|vector|string)"/;

/** Comments, and what is already kept from NVRTC. */
const UNCOMPILED = /\/\/.*|\/\*[\s\S]*?(\*\/|$)|#ifndef __CUDACC_RTC__[\s\S]*?(#endif|#else|$)/g;

/** As NVRTC and GCC word it. */
const UNDECLARED = /identifier "(\w+)" is undefined|'(\w+)' (?:was not declared|does not name a type)/;

/** Names that nvcc gives to a file that does not include their headers. */
const IMPLICIT_NAMES: Readonly<Record<string, RegExp>> = {
  'math.h': /^(INFINITY|NAN|HUGE_VALF?|M_(E|PI(_[24])?|[12]_PI|SQRT(1_)?2|LN(2|10)|LOG(2|10)E))$/,
  'stdint.h': /^u?int(8|16|32|64|ptr)_t$/,
  'limits.h': /^U?(INT|LONG|LLONG|SHRT|CHAR)_(MIN|MAX)$/,
  'stdlib.h': /^(u(int|short|long)|RAND_MAX)$/,
};

const MOST_LISTED = 12;

interface Component {
  readonly headers: RegExp;
  /** Its name in conda and in NVIDIA's system packages. */
  readonly package: string;
  readonly wheelOf12: string;
  /** Its name in pip's cuda-toolkit, from CUDA 13. */
  readonly extra: string;
  /** Whether its wheel's version numbers differ from CUDA's. */
  readonly hasOwnVersions?: true;
}

const COMPONENTS: readonly Component[] = [
  {
    headers: /^(cub|cuda|nv|thrust)\//,
    package: 'cuda-cccl',
    wheelOf12: 'nvidia-cuda-cccl-cu12',
    extra: 'cccl',
  },
  { headers: /^crt\//, package: 'cuda-nvcc', wheelOf12: 'nvidia-cuda-nvcc-cu12', extra: 'crt' },
  {
    headers:
      /^(cooperative_groups|(cuda_\w+|cuComplex|mma|math_constants|(vector|driver|device)_(types|functions))\.h$)/,
    package: 'cuda-cudart-dev',
    wheelOf12: 'nvidia-cuda-runtime-cu12',
    extra: 'cudart',
  },
  {
    headers: /^curand\w*\.h$/,
    package: 'libcurand-dev',
    wheelOf12: 'nvidia-curand-cu12',
    extra: 'curand',
    hasOwnVersions: true,
  },
];

/** `nvrtc` is undefined where the host's compiler made the log. */
export function adviceFor(
  log: string,
  source: KernelSource,
  nvrtc: NvrtcInfo | undefined,
): string | undefined {
  const missing = MISSING_HEADER.exec(log)?.slice(1).find(Boolean);
  if (!missing) return COMPLAINT_OF_HOST_CODE.test(log) ? adviceOnHostCode(source) : adviceOnDeviceCode(log);
  if (new RegExp(`^(${HOST_HEADERS})$`).test(missing)) return adviceOnHostCode(source);

  const own = 'in `headers`, or name its folder in `options` with -I.';
  const component = COMPONENTS.find(({ headers }) => headers.test(missing));
  if (!nvrtc || !component)
    return `If the kernel needs <${missing}>, give its text ${own} Otherwise remove the #include.`;
  return `<${missing}> is not among the headers of ${nvrtc.path}. ${howToInstall(component, nvrtc)} If the header is your own, give its text ${own}`;
}

function adviceOnDeviceCode(log: string): string | undefined {
  if (log.includes('error: unrecognized token')) {
    return 'The character may be invisible, such as a no-break space, or a byte order mark at the start of an included file. Remove it.';
  }
  const name = UNDECLARED.exec(log)?.slice(1).find(Boolean) ?? '';
  const header = Object.keys(IMPLICIT_NAMES).find((file) => IMPLICIT_NAMES[file]?.test(name));
  return (
    header && `For ${name}, add #include <${header}>. Unlike nvcc, NVRTC includes no C header by itself.`
  );
}

function howToInstall(component: Component, nvrtc: NvrtcInfo): string {
  const [major, minor] = [majorOf(nvrtc), (nvrtc.version % 1000) / 10];
  const wheel = major === 12 ? component.wheelOf12 : `cuda-toolkit[${component.extra}]`;
  const pin = major === 12 && component.hasOwnVersions ? '' : `==${major}.${minor}.*`;
  const ways: Record<Origin, string> = {
    pip: `Run \`pip install "${wheel}${pin}"\`.`,
    conda: `Run \`conda install -c conda-forge ${component.package} cuda-version=${major}.${minor}\`.`,
    toolkit: `Install the toolkit's package ${component.package}-${major}-${minor}.`,
  };
  return ways[originOf(nvrtc)];
}

/** A compiler stops at the first header that it lacks, so this lists all that it can see at once. */
function adviceOnHostCode({ text, headers }: KernelSource): string {
  const firstUses = new Map<string, string>();
  for (const [file, content] of [['kernel.cu', text], ...headers]) {
    const lines = content.replace(UNCOMPILED, (part) => part.replace(/[^\n]+/g, '')).split('\n');
    for (const [index, line] of lines.entries()) {
      for (const [match] of line.matchAll(HOST_CODE)) {
        const construct = match === '<<<' ? 'a launch with <<<...>>>' : match;
        if (!firstUses.has(construct)) firstUses.set(construct, `\n  ${file}:${index + 1}: ${construct}`);
      }
    }
  }
  return (
    'A source may hold only device code. Mark the functions and variables that kernels use as __device__. ' +
    `Remove the host's code, or put it under #ifndef __CUDACC_RTC__${firstUses.size > 0 ? ':' : '.'}` +
    [...firstUses.values()].slice(0, MOST_LISTED).join('')
  );
}
