// API Extractor gathers all that an entry point reaches into one file, and Biome lays that out.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CompilerState, Extractor, ExtractorConfig, ExtractorLogLevel } from '@microsoft/api-extractor';
import { type Declaration, declarationsOf } from './declarations.js';
import type { Entry } from './entries.js';
import { BUILD, pathOf } from './paths.js';

const ROLLUP = join(BUILD, 'rollup.d.ts');

/** The declaration files have passed the project's own compiler, so this one need not check them. */
const compilerOptions = {
  module: 'nodenext',
  lib: ['es2023', 'esnext.disposable'],
  types: ['node'],
  skipLibCheck: true,
};

export interface Reach extends Entry {
  /** The exports that exist at run time. */
  readonly values: readonly string[];
  /** Of its exports, and of all that they use. */
  readonly declarations: readonly Declaration[];
}

/** What is used here of API Extractor's own compiler, whose types it does not publish. */
interface Program {
  getSourceFile(path: string): unknown;
  getTypeChecker(): {
    getSymbolAtLocation(node: unknown): unknown;
    getTypeOfSymbol(symbol: unknown): { getProperties(): { name: string }[] };
  };
}

/** The entries share one compiler, which is slow to start. */
export function extract(entries: readonly Entry[]): Reach[] {
  const files = entries.map(({ types }) => types);
  let compilerState: CompilerState | undefined;
  return entries.map((entry) => {
    const config = configure(entry.types, files);
    compilerState ??= CompilerState.create(config, { additionalEntryPoints: files });
    const { succeeded } = Extractor.invoke(config, {
      compilerState,
      messageCallback(message) {
        message.handled = message.logLevel === ExtractorLogLevel.Info;
      },
    });
    if (!succeeded) throw new Error(`API Extractor failed on ${entry.specifier}`);
    return {
      ...entry,
      values: valuesOf(compilerState.program as Program, entry.types),
      declarations: declarationsOf(format(readFileSync(ROLLUP, 'utf8'))),
    };
  });
}

/** A rollup shows a class as a value even if only its type is exported, so the compiler is asked. */
function valuesOf(program: Program, path: string): string[] {
  const checker = program.getTypeChecker();
  const namespace = checker.getTypeOfSymbol(checker.getSymbolAtLocation(program.getSourceFile(path)));
  return namespace.getProperties().map(({ name }) => name);
}

function configure(mainEntryPointFilePath: string, files: readonly string[]): ExtractorConfig {
  return ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: pathOf('package.json'),
    configObject: {
      projectFolder: BUILD,
      mainEntryPointFilePath,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { compilerOptions, files } },
      dtsRollup: { enabled: true, untrimmedFilePath: ROLLUP },
    },
  });
}

function format(input: string): string {
  const args = [pathOf('node_modules/@biomejs/biome/bin/biome'), 'format', '--stdin-file-path=api.d.ts'];
  return execFileSync(process.execPath, args, { cwd: pathOf('.'), input, encoding: 'utf8' });
}
