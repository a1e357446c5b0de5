import { parseArgs } from 'node:util';
import { SYSTEMS, type System } from './harness/contenders.js';
import { BRIEF_SIZES, CHECK_SIZES, FULL_SIZES, type Sizes } from './harness/sizes.js';
import { SECTION_NAMES, type SectionName, SHARING_NAMES } from './sections/index.js';

const DEFAULT_ARCH = 'sm_90';

export const USAGE = `Usage: npm run bench -- [options]

Times execplace beside CUDASTF, CuPy, PyTorch, cuSOLVER and hand-written driver code, and checks every result.

  --only LIST      sections to run (default: all), of
                   ${SECTION_NAMES.join(',')}
  --cases LIST     cases to run in those sections, such as stencil/long (default: all)
  --systems LIST   systems to run, of ${SYSTEMS.join(',')} (default: all)
  --rounds N       timed rounds (default: ${FULL_SIZES.rounds}); some sections take two or three times as many
  --json FILE      also write every round's time and the verdicts to FILE, after each section
  --arch SM        build the peers for this architecture, with PTX for later ones (default: ${DEFAULT_ARCH})
  --build-only     build the peers into build/bench/ and stop; needs no GPU
  --check          run execplace alone at small sizes and verify its results, with no timings;
                   works with EXECPLACE_DRIVER=simulator
  --brief          run short rows of ${SHARING_NAMES.join(',')},
                   to see that they work; this is not the full method
  --help           print this

The growth section needs no GPU: EXECPLACE_DRIVER=simulator npm run bench -- --only growth

Building the peers needs nvcc. For CUDASTF, also run \`micromamba create -p DIR -c conda-forge cccl=3.2.0\`
and set CCCL_PREFIX=DIR. An up-to-date build needs neither. CuPy and PyTorch run in the interpreter that PYTHON
names (default: python3), and are left out if it lacks them. The sections with real models also need
torchvision, transformers and cuda.bindings there. The cholesky section needs cuBLAS and cuSOLVER to run.

The exit status is 1 if a system fails or gives a wrong result. A missed target is only reported.`;

export interface Options {
  readonly mode: 'time' | 'check' | 'build' | 'help';
  readonly sections: readonly SectionName[];
  /** As given, since only the sections' plans know their cases. */
  readonly cases: string | undefined;
  readonly systems: readonly System[];
  readonly sizes: Sizes;
  readonly arch: string;
  readonly jsonPath: string | undefined;
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      only: { type: 'string' },
      cases: { type: 'string' },
      systems: { type: 'string' },
      rounds: { type: 'string' },
      json: { type: 'string' },
      arch: { type: 'string' },
      'build-only': { type: 'boolean' },
      check: { type: 'boolean' },
      brief: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  if (values.check && (values['build-only'] || values.systems !== undefined || values.json !== undefined)) {
    throw new Error('--check runs execplace alone, untimed: leave out --build-only, --systems and --json.');
  }

  if (values.check && values.brief) throw new Error('--check has sizes of its own: leave out --brief.');

  let mode: Options['mode'] = 'time';
  if (values.help) mode = 'help';
  else if (values.check) mode = 'check';
  else if (values['build-only']) mode = 'build';

  const timedSizes = values.brief ? BRIEF_SIZES : FULL_SIZES;
  const sizes = values.check ? CHECK_SIZES : timedSizes;
  return {
    mode,
    sections: parseList('--only', values.only, values.brief ? SHARING_NAMES : SECTION_NAMES),
    cases: values.cases,
    systems: values.check ? ['ours'] : parseList('--systems', values.systems, SYSTEMS),
    sizes: values.rounds === undefined ? sizes : { ...sizes, rounds: parseRounds(values.rounds) },
    arch: parseArch(values.arch ?? DEFAULT_ARCH),
    jsonPath: values.json,
  };
}

export function parseList<T extends string>(
  flag: string,
  text: string | undefined,
  known: readonly T[],
): readonly T[] {
  if (text === undefined) return known;
  const names = text.split(',');
  const unknown = names.find((name) => !known.some((candidate) => candidate === name));
  if (unknown !== undefined)
    throw new Error(`${flag} takes any of ${known.join(',')}, and got "${unknown}".`);
  return known.filter((name) => names.includes(name));
}

function parseRounds(text: string): number {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new Error(`--rounds takes 1 to 9999, and got "${text}".`);
  return Number(text);
}

function parseArch(text: string): string {
  if (!/^sm_\d+$/.test(text)) throw new Error(`--arch takes a name such as sm_80, and got "${text}".`);
  return text;
}
