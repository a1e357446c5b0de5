// Prints the reports in a folder of sanitizer logs, with source lines, and fails if there is any.
//
// Node.js, CPython and libc are not instrumented, and cause some reports of their own. The sanitizers'
// suppressions cannot single those out: they match any frame, and Node.js is under every call to the addon.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const OURS = /\/(execplace\.node|libexecplace_simulator\.so)$/;
const FRAME = /^ *#\d+ (\S+)\+(0x[\da-f]+)$/gm;
const ACCESS = /^ *(previous )?(atomic )?(read|write) of size .*\n( *#.*\n)*/gim;
const LEAK = /^(Direct|Indirect) leak of .*\n( *#.*\n)*/gm;

/** Lines that tell of no fault by themselves. */
const REMARKS = [
  /^ThreadSanitizer: reported \d+ warnings$/gm,
  /^==\d+==ERROR: LeakSanitizer: detected memory leaks$/gm,
  /^SUMMARY: AddressSanitizer: \d+ byte\(s\) leaked .*/gm,
  // The tests call the simulator through koffi, which runs it on a stack that ASan does not know.
  /^==\d+==WARNING: ASan is ignoring requested __asan_handle_no_return.*\n.*\n.*/gm,
];

/** The module that made an access or an allocation, itself or through the C and C++ libraries. */
function authorOf(stack) {
  const modules = Array.from(stack.matchAll(FRAME), ([, module]) => module);
  return modules.find((module) => !/libclang_rt|libstdc\+\+|\/libc\.so/.test(module));
}

function isForeignRace(report) {
  if (!report.includes('WARNING: ThreadSanitizer: data race')) return false;
  const authors = (report.match(ACCESS) ?? []).map(authorOf);
  const byNode = authors.filter((author) => author === process.execPath).length;
  // TSan sees Node.js's calls to libc, but not the atomics that order them.
  if (byNode === 2) return true;
  // libuv closes files with a bare system call, so TSan takes the number's next user to share the file.
  if (byNode === 1 && report.includes('Location is file descriptor')) return true;
  // glibc frees a detached thread's thread-locals once the kernel says that it has ended, which TSan misses.
  return /\/ld-linux/.test(authors[0]) && /Thread T\d+ .*finished\)/.test(report);
}

/** Node.js, CPython and the compilers leave memory of their own behind when they exit. */
const withoutForeignLeaks = (log) => log.replace(LEAK, (leak) => (OURS.test(authorOf(leak)) ? leak : ''));

/** One look-up for each module, since reading its debug information takes seconds. */
function withSourceLines(text) {
  const frames = Array.from(text.matchAll(FRAME)).filter(([, module]) => OURS.test(module));
  const lines = new Map();
  for (const module of new Set(frames.map((frame) => frame[1]))) {
    const offsets = [...new Set(frames.filter((frame) => frame[1] === module).map((frame) => frame[2]))];
    const flags = ['--addresses', '--pretty-print', '--inlines', `--exe=${module}`];
    const found = execFileSync('addr2line', [...flags, ...offsets], { encoding: 'utf8', maxBuffer: 2 ** 28 });
    const answers = found.split(/^0x[\da-f]+:/m).slice(1);
    for (const [index, offset] of offsets.entries()) lines.set(module + offset, answers[index].trimEnd());
  }
  return text.replace(FRAME, (frame, module, offset) => frame + (lines.get(module + offset) ?? ''));
}

const folder = process.argv[2];
const reports = readdirSync(folder)
  .map((name) => withoutForeignLeaks(readFileSync(join(folder, name), 'utf8')))
  .flatMap((log) => REMARKS.reduce((rest, remark) => rest.replace(remark, ''), log).split(/^=+$/m))
  .filter((report) => report.trim() && !isForeignRace(report));

// Every process may report the same fault.
const byStacks = new Map(reports.map((report) => [String(report.match(FRAME) ?? report), report.trim()]));
if (reports.length > 0) console.error(withSourceLines([...byStacks.values()].join('\n\n')));
console.log(`Sanitizer reports: ${reports.length}`);
process.exitCode = reports.length > 0 ? 1 : 0;
