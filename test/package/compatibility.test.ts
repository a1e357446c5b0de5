// `npm run lint` holds today's API against each release's. Here that check is tried on edited copies of a listing.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { breaksSince } from '../../scripts/api/compatibility/listing.js';
import { readReleases } from '../../scripts/api/releases.js';

const release = new Map(readReleases(join(import.meta.dirname, 'releases'))).get('0.1.0');

function breaksAfter(from, to) {
  const page = release.page.replace(from, to);
  expect(page === release.page, 'the edit changes nothing').toBe(false);
  return breaksSince(release, { ...release, page });
}

test.each([
  ['an export', '[Kernel](#kernel),\n', '', 'The export Kernel of execplace is gone'],
  ['a type export', '[Token](#token),\n', '', 'The export Token of execplace is gone'],
  [
    'a value that is now only a type',
    /(\[Kernel\].*\n)([^#]*#[^#]*#[^#]*Types:\n)/,
    '$2$1',
    'The value Kernel of execplace is gone',
  ],
  ['a member', '  trim(): Promise<void>;\n', '', 'Scheduler.trim is gone'],
  ['an inherited member', 'Scope extends Workspace', 'Scope', 'Scope.token is gone'],
  ['a static member', 'static managed()', 'managed()', 'DataPlace.static managed is gone'],
  [
    'a constructor',
    '  constructor(options?: Sch',
    '  private constructor(options?: Sch',
    'Scheduler.constructor is gone',
  ],
  ['an option', '  debug?: boolean | undefined;\n', '', 'SchedulerOptions.debug is gone'],
  ['an overload', /^ {2}on\(places.*\n/m, '', 'Workspace.on has lost the overload on(places'],
  ['an error code', "  | 'BUSY'\n", '', "ErrorCode has lost 'BUSY'"],
  ['a flag', /^ {2}--rate .*\n/m, '', 'The flag --rate with a value of sweep is gone'],
  ['a flag of one command', /^ {2}--p99 .*judge.*\n/m, '', 'The flag --p99 with a value of report is gone'],
  ['a short flag', '-h, --help', '--help', 'The flag -h of info is gone'],
  ['a command', /^ {2}info .*\n/m, '', 'The command info is gone'],
  ['an exit code', /^ {2}130 .*\n/m, '', 'The exit code 130 is gone'],
  ['a C function', /^.*\(\*place_device\).*\n/m, '', '(*place_device)'],
  ['a C type', /^typedef int \(\*execplace_body\).*\n/m, '', '(*execplace_body)'],
  [
    'the number of a C constant',
    'EXECPLACE_CLOSED = 4',
    'EXECPLACE_CLOSED = 8',
    'EXECPLACE_CLOSED = 4 is gone',
  ],
  ['the position of a C field', '  int view_count;', '  int flags;\n$&', 'execplace_task, int view_count'],
  ['the size of a view', '} execplace_view;', '  int more;\n$&', 'the size of execplace_view'],
])('the loss of %s is a break', (_, from, to, expected) => {
  expect(breaksAfter(from, to)).toContainEqual(expect.stringContaining(expected));
});

test.each([
  [
    'ready(where?: ExecPlace | readonly GpuPlace[])',
    'ready(where?: ExecPlace)',
    'Scheduler.ready(where) has lost readonly GpuPlace[]',
  ],
  [
    'prepare(place: ExecPlace)',
    'prepare(place: GpuPlace)',
    'Kernel.prepare(place) has changed from ExecPlace to GpuPlace',
  ],
  ['scope(options?:', 'scope(options:', 'Scheduler.scope(options) has become required'],
  ['trim()', 'trim(bytes: number)', 'Scheduler.trim requires the new parameter bytes'],
  ['  debug?:', '  debug:', 'SchedulerOptions.debug has become required'],
  ['interface SchedulerOptions {', '$& seed: number;', 'SchedulerOptions requires the new member seed'],
  ['interface Allocator {', '$& trim(): void;', 'Allocator requires the new member trim'],
  ['pickStream(options?: {', '$& role: string;', 'GpuPlace.pickStream(options) requires the new member role'],
  ["replay?: 'auto' | 'off'", "replay?: 'auto'", "SchedulerOptions.replay has lost 'off'"],
  ['stats(): Stats', 'stats(): Stats | undefined', 'The result of Scheduler.stats may now be undefined'],
  ['  evictions: number', '  evictions?: number', 'Stats.evictions has become optional'],
  ['  evictions: number', '  evictions: unknown', 'Stats.evictions has changed from number to unknown'],
  [
    'place: DataPlace): bigint | null',
    'place: DataPlace): bigint',
    'The result of Allocator.allocate has lost null',
  ],
  ['urgent(scope: Scope,', 'urgent(scope: Scope | null,', 'Workload.urgent(scope) may now be null'],
  ['bigint | number : number', 'bigint : number', 'ScalarOf has lost number'],
  [
    'interface Task<Result = void>',
    'interface Task<Result, Key>',
    'Task requires the new type parameter Key',
  ],
])('%s as %s is a break', (from, to, expected) => {
  expect(breaksAfter(from, to)).toContain(expected);
});

test('the loss of a subpath or of the program is a break', () => {
  const exports = release.manifest.exports.filter((subpath) => subpath !== './package.json');
  expect(breaksSince(release, { ...release, manifest: { exports, bin: [] } })).toEqual([
    'The subpath ./package.json is gone',
    'The program execplace is gone',
  ]);
});

test.each([
  ['an export', '[Kernel](#kernel),\n', '$&[Module](#module),\n'],
  ['a method of what functions also take', '  trim(): Promise<void>;', '$& pause(): void;'],
  ['a field of a result', 'interface Stats {', '$& fusedTasks: number;'],
  ['an option', 'interface SchedulerOptions {', '$& seed?: number;'],
  ['an optional parameter', 'trim()', 'trim(bytes?: number)'],
  [
    'an argument of a callback',
    'place: GpuPlace, state: State)',
    'place: GpuPlace, state: State, index: number)',
  ],
  ['an overload', '  trim(): Promise<void>;', '  trim(bytes: number): number;\n$&'],
  ['a wider parameter', 'startAfter(stream: bigint', '$& | number'],
  ['a parameter that becomes optional', 'startAfter(stream:', 'startAfter(stream?:'],
  ['an error code', "  | 'BUSY'\n", "$&  | 'PREEMPTED'\n"],
  ['a flag', 'Options of sweep:\n', '$&  --seed <n>  of the arrivals\n'],
  ['a C function at the end', '} execplace_api;', '  void (*more)(void);\n$&'],
  ['a C constant', 'EXECPLACE_DEVICE_FAULT = 7', '$&,\n  EXECPLACE_BUSY = 8'],
  ['a later C version', '#define EXECPLACE_API_VERSION 1', '#define EXECPLACE_API_VERSION 2'],
  ['other comments', /\/\*(\*?) /g, '/*$1 Reworded. '],
  ['another name for a parameter', 'startAfter(stream:', 'startAfter(handle:'],
  ['another name for a type parameter', /\bItem\b/g, 'Input'],
  ['another name for what is not exported', /\b(LendOptions|Described)\b/g, 'New$1'],
])('%s is no break', (_, from, to) => {
  expect(breaksAfter(from, to)).toEqual([]);
});
