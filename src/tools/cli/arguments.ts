import { parseArgs } from 'node:util';
import { ExecPlaceError } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import { invalid } from '../../../places/validation.js';
import { LEAST_REQUESTS } from '../lab/result/recommendation.js';
import type { PoolOptions } from '../pool/options.js';

const FLAGS = {
  p99: { type: 'string' },
  sms: { type: 'string', multiple: true },
  rate: { type: 'string' },
  requests: { type: 'string' },
  timeout: { type: 'string' },
  out: { type: 'string' },
  redis: { type: 'string' },
  queue: { type: 'string' },
  devices: { type: 'string' },
  standby: { type: 'boolean' },
  depth: { type: 'string' },
  'start-timeout': { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

interface Command {
  /** Describes the file that the command takes, if it takes one. */
  readonly file?: string;
  readonly flags: readonly string[];
}

const COMMANDS = {
  info: { flags: ['json'] },
  sweep: { file: 'a workload module', flags: ['p99', 'sms', 'rate', 'requests', 'timeout', 'out', 'json'] },
  report: { file: "a sweep's JSON file", flags: ['p99', 'out', 'json'] },
  worker: {
    file: 'a job module',
    flags: ['redis', 'queue', 'devices', 'standby', 'depth', 'timeout', 'start-timeout', 'json'],
  },
} satisfies Record<string, Command>;

export interface Invocation {
  readonly command: keyof typeof COMMANDS | 'help';
  /** Empty for a command that takes no file. */
  readonly file: string;
  readonly json: boolean;
  readonly out?: string | undefined;
  readonly p99Ms?: number | undefined;
  readonly sms?: number[] | undefined;
  readonly rate?: number[] | undefined;
  readonly requests?: number | undefined;
  readonly timeoutMs?: number | undefined;
  readonly pool?: PoolOptions;
}

const MS_PER_UNIT: Readonly<Record<string, number>> = { us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1e3 };

export function parseInvocation(args: string[]): Invocation {
  const { values, positionals } = tokenize(args);
  const [command, ...files] = positionals;
  if (values.help || command === 'help') return { command: 'help', file: '', json: false };
  if (command === undefined) throw usageError('Name a command: info, sweep, report or worker');
  if (!isCommand(command)) throw usageError(`There is no command ${show(command)}`);

  const { file, flags }: Command = COMMANDS[command];
  const unknownFlag = Object.keys(values).find((flag) => !flags.includes(flag));
  if (unknownFlag) throw usageError(`${command} has no option --${unknownFlag}`);
  if (files.length !== (file ? 1 : 0)) {
    throw usageError(
      `${command} takes ${file ?? 'no argument'}, but got ${files.map(show).join(', ') || 'none'}`,
    );
  }

  const { p99, sms, rate, requests, timeout, out, json = false } = values;
  return {
    command,
    file: files[0] ?? '',
    json,
    out,
    p99Ms: optional(p99, (text) => parseTime('--p99', text)),
    sms: sms?.flatMap((list) => list.split(',')).map((text) => parseCount('Each of --sms', text, 1)),
    rate: rate?.split(',').map(parseRate),
    requests: optional(requests, (text) => parseCount('To give a p99, --requests', text, LEAST_REQUESTS)),
    timeoutMs: optional(timeout, (text) => parseTime('--timeout', text)),
    pool: {
      redis: values.redis,
      queue: values.queue,
      devices: values.devices?.split(',').map((text) => parseCount('Each of --devices', text, 0)),
      standby: values.standby,
      depth: optional(values.depth, (text) => parseCount('--depth', text, 1)),
      startTimeoutMs: optional(values['start-timeout'], (text) => parseTime('--start-timeout', text)),
    },
  };
}

function tokenize(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw usageError((error as Error).message.split(/\.\s/)[0] as string);
  }
}

function isCommand(name: string): name is keyof typeof COMMANDS {
  return Object.hasOwn(COMMANDS, name);
}

export function usageError(reason: string): ExecPlaceError {
  return new ExecPlaceError('INVALID_ARGUMENT', `${reason}. See execplace --help`);
}

function optional<Value>(text: string | undefined, parse: (text: string) => Value): Value | undefined {
  return text === undefined ? undefined : parse(text);
}

/** The unit is not optional, since a target a thousand times off would give a confident wrong answer. */
function parseTime(flag: string, text: string): number {
  const [, amount, unit = ''] = /^(\d*\.?\d+) ?([uµμm]?s)$/.exec(text.trim()) ?? [];
  const ms = Number((Number(amount) * (MS_PER_UNIT[unit] ?? 0)).toPrecision(12));
  if (ms > 0 && Number.isFinite(ms)) return ms;
  throw invalid(flag, 'a time above 0 with its unit, such as 500us, 1.5ms or 2s', text);
}

function parseCount(subject: string, text: string, least: number): number {
  const count = Number(text);
  if (text.trim() && Number.isSafeInteger(count) && count >= least) return count;
  throw invalid(subject, `a whole number of at least ${least}`, text);
}

function parseRate(text: string): number {
  const rate = Number(text);
  if (rate > 0 && Number.isFinite(rate)) return rate;
  throw invalid('--rate', 'a number of requests a second above 0, or several with commas between', text);
}
