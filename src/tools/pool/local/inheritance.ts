// What a child process takes over from its parent.
import { parseArgs } from 'node:util';
import { ExecPlaceError } from '../../../../native/errors.js';
import type { PoolSettings } from '../options.js';
import { URL_VARIABLE } from '../redis/address.js';

/** In a child, the path of its job module. */
const MODULE_VARIABLE = 'EXECPLACE_JOB_MODULE';

/** The flags that decide how modules load. Others, such as --inspect, --eval and --watch, are the parent's alone. */
const LOADING_FLAGS = {
  import: { type: 'string' },
  require: { type: 'string', short: 'r' },
  loader: { type: 'string' },
  'experimental-loader': { type: 'string' },
  conditions: { type: 'string', short: 'C' },
  'preserve-symlinks': { type: 'boolean' },
  'enable-source-maps': { type: 'boolean' },
  'experimental-strip-types': { type: 'boolean' },
  'experimental-transform-types': { type: 'boolean' },
} as const;

export function inheritedFlags(): string[] {
  const { tokens } = parseArgs({
    args: process.execArgv,
    options: LOADING_FLAGS,
    strict: false,
    tokens: true,
  });
  return tokens.flatMap((token) => {
    if (token.kind !== 'option' || !Object.hasOwn(LOADING_FLAGS, token.name)) return [];
    return token.value === undefined ? `--${token.name}` : `--${token.name}=${token.value}`;
  });
}

/** Leaves out the variables that hold the password of Redis, to which a child never talks. */
export function inheritedEnvironment({ path, redis }: PoolSettings): NodeJS.ProcessEnv {
  const variables = Object.entries(process.env).filter(
    ([name, value = '']) => name !== URL_VARIABLE && !redis?.address.isRevealedBy(value),
  );
  return { ...Object.fromEntries(variables), [MODULE_VARIABLE]: path };
}

/** Each process would start another, until the machine had no memory left. */
export function checkNotOwnModule(path: string): void {
  if (process.env[MODULE_VARIABLE] !== path) return;
  const message = 'A job module cannot open a pool of itself, or import the program that does';
  throw new ExecPlaceError('INVALID_ARGUMENT', message);
}
