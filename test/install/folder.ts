// A folder outside the checkout, with commands run as a user would run them there.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

/** Without what `npm run` adds, which would lend the checkout's tools to the command. */
const environment = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle)_/.test(name)),
  ),
  PATH: (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  EXECPLACE_DRIVER: 'simulator',
  NO_COLOR: '1',
  npm_config_prefer_offline: 'true',
};

export class Folder {
  constructor(readonly path: string) {
    mkdirSync(path, { recursive: true });
  }

  at(name: string): string {
    return join(this.path, name);
  }

  read(name: string): Buffer {
    return readFileSync(this.at(name));
  }

  write(name: string, contents: string | Buffer): void {
    mkdirSync(dirname(this.at(name)), { recursive: true });
    writeFileSync(this.at(name), contents);
  }

  async attempt(command: string, args: string[], env: NodeJS.ProcessEnv = {}) {
    const child = spawn(command, args, {
      cwd: this.path,
      env: { ...environment, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { status: status as number | null, stdout, stderr };
  }

  /** The command must succeed. Gives what it printed. */
  async run(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
    const { status, stdout, stderr } = await this.attempt(command, args, env);
    if (status !== 0)
      throw new Error(`${command} ${args.join(' ')} ended with ${status}:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Gives what a module with this source printed. */
  evaluate(source: string, env: NodeJS.ProcessEnv = {}): Promise<string> {
    return this.run(process.execPath, ['--input-type=module', '-e', source], env);
  }
}
