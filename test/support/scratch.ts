import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts until the test ends. Its name has a space, as a user's may. */
export function scratchFolder() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'execplace scratch-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const at = (name = ''): string => join(root, name);
  const write = (name: string, text: string, mode = 0o644): void => {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), text, { mode });
  };
  return { at, write };
}
