// Runs a sample as it stands, and holds what it prints against what its comments say.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { format, stripVTControlCharacters } from 'node:util';
import { parseAst } from 'vite';
import { expect, onTestFinished, vi } from 'vitest';
import { runNode } from '../support/program.js';

const claimsOf = (code: string) =>
  Array.from(code.matchAll(/console\.log\(.*\); *\/\/ (.*)/g), ([, claim]) => claim);

/** In a process of its own, against the built package. It must say what it prints, and end by itself. */
export async function runWhole(code: string): Promise<void> {
  const { status, stdout, stderr } = await runNode(['--input-type=module', '-e', code]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stripVTControlCharacters(stdout).trimEnd().split('\n')).toEqual(claimsOf(code));
}

/** Gives the test an empty working folder, for the files that samples read and write. */
export function enterNewFolder(): void {
  const [before, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), 'execplace-docs-'))];
  process.chdir(folder);
  onTestFinished(() => {
    process.chdir(before);
    rmSync(folder, { recursive: true });
  });
}

function namesDeclaredBy(node): string[] {
  switch (node?.type) {
    case 'Identifier':
      return [node.name];
    case 'FunctionDeclaration':
    case 'VariableDeclarator':
      return namesDeclaredBy(node.id);
    case 'Property':
      return namesDeclaredBy(node.value);
    case 'VariableDeclaration':
    case 'ArrayPattern':
    case 'ObjectPattern':
      return (node.declarations ?? node.elements ?? node.properties).flatMap(namesDeclaredBy);
    default:
      return [];
  }
}

/**
 * As a module in the working folder, with its free names as globals until the test ends. Gives all that it declares
 * at the top level, and the lines that it `printed`.
 */
export async function runFragment(code: string, surroundings: object) {
  const file = join(process.cwd(), 'sample.mjs');
  writeFileSync(file, `${code}\nexport { ${parseAst(code).body.flatMap(namesDeclaredBy)} };`);
  for (const [name, value] of Object.entries(surroundings)) vi.stubGlobal(name, value);
  const printed = [];
  const log = vi.spyOn(console, 'log').mockImplementation((...values) => printed.push(format(...values)));
  onTestFinished(() => {
    log.mockRestore();
    vi.unstubAllGlobals();
  });

  const declared = await import(file);
  const claims = claimsOf(code);
  if (claims.length > 0) expect(printed).toEqual(claims);
  return { ...declared, printed };
}
