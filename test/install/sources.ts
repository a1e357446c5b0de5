// What users install from: a git repository, and the tarball that is packed in it.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { Folder } from './folder.js';

export const checkout = new Folder(fileURLToPath(new URL('../../', import.meta.url)));

export const scratch = new Folder(mkdtempSync(join(tmpdir(), 'execplace-install-')));
afterAll(() => rmSync(scratch.path, { recursive: true }));

/** A repository of the working tree as it is, committed or not. */
export async function newRepository(): Promise<Folder> {
  const repository = new Folder(scratch.at('repository'));
  const names = await checkout.run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const name of names.split('\0').filter((name) => name && existsSync(checkout.at(name)))) {
    cpSync(checkout.at(name), repository.at(name));
  }
  const git = (...args: string[]) => execFileSync('git', args, { cwd: repository.path, stdio: 'pipe' });
  git('init');
  git('add', '--all');
  git(
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '--no-gpg-sign',
    '-m',
    'All',
  );
  return repository;
}

/** An empty project, in which the package is then installed. */
export async function newProject(name: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<Folder> {
  const project = new Folder(scratch.at(name));
  project.write('package.json', '{ "private": true }');
  await project.run('npm', ['install', ...args], env);
  return project;
}
