import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { builtPath, sourcePath } from '../harness/paths.js';
import { type Peer, type Recipe, recipeOf } from './recipes.js';
import { withScratchDirectory } from './scratch.js';

const TOOL_TIMEOUT_MS = 15 * 60_000;

/** Returns the path of the built peer, and compiles only if it is missing or its recipe has changed. */
export async function buildPeer(peer: Peer, arch: string): Promise<string> {
  const recipe = recipeOf(peer, arch);
  const output = builtPath(recipe.output);
  const stamp = `${output}.sha256`;
  const hash = hashOf(recipe);
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return output;

  const includes = recipe.includeDirectory ? ['-I', recipe.includeDirectory()] : [];
  console.error(`Building ${peer}`);
  mkdirSync(dirname(output), { recursive: true });
  await withScratchDirectory((scratch) => {
    const object = join(scratch, 'peer.o');
    runTool('nvcc', [...recipe.compileFlags, ...includes, '-c', sourcePath(recipe.sources[0]), '-o', object]);
    rmSync(stamp, { force: true });
    runTool('nvcc', [...recipe.linkFlags, object, ...driverStubFlags(object, scratch), '-o', output]);
  });
  writeFileSync(stamp, hash);
  return output;
}

/** Covers no times and no absolute paths, so a build stays up to date when copied to another machine. */
function hashOf({ sources, compileFlags, linkFlags }: Recipe): string {
  const texts = sources.map((source) => readFileSync(sourcePath(source), 'utf8'));
  return createHash('sha256')
    .update(JSON.stringify([compileFlags, linkFlags, texts]))
    .digest('hex');
}

/**
 * A machine with no GPU may have no libcuda to link against. A stand-in with the same soname satisfies the
 * linker and is then deleted, so at run time the loader can only find the real one.
 */
function driverStubFlags(object: string, scratch: string): string[] {
  const symbols = runTool('nm', ['--undefined-only', object]).match(/\bcu[A-Z]\w*$/gm);
  if (!symbols) return [];
  const source = join(scratch, 'stub.c');
  writeFileSync(source, symbols.map((symbol) => `void ${symbol}(void) {}\n`).join(''));
  runTool('cc', ['-shared', '-fPIC', '-Wl,-soname,libcuda.so.1', source, '-o', join(scratch, 'libcuda.so')]);
  return ['-L', scratch, '-lcuda'];
}

function runTool(tool: string, args: readonly string[]): string {
  const { error, status, stdout, stderr } = spawnSync(tool, args, {
    encoding: 'utf8',
    timeout: TOOL_TIMEOUT_MS,
    maxBuffer: 1 << 26,
  });
  if (error)
    throw new Error(`${tool}, which building the peers needs on PATH, did not run: ${error.message}`);
  if (status !== 0) throw new Error(`${tool} ${args.join(' ')} failed:\n${stderr}`);
  return stdout;
}
