// Copies the binaries that were just built to where a pack takes them from.
//
// This is part of `prepare`, the only script that npm runs before it packs a git dependency. Every build empties that
// place first, so a pack that skips the scripts has binaries from the same build as its JavaScript, or none.
import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { binaries, builtPath, prebuiltPath } from '../native/location.js';

const INSTRUMENTS = /\b(__(asan|tsan|msan|ubsan|sanitizer|gcov|llvm_profile)_\w+|mcount)\b/;

const names = Object.values(binaries);
for (const path of names.map(builtPath)) {
  const symbol = INSTRUMENTS.exec(execFileSync('nm', [path], { encoding: 'utf8', maxBuffer: 2 ** 28 }))?.[0];
  if (symbol) {
    console.error(`${path} is instrumented (it has ${symbol}), and must not be packed.`);
    console.error(
      "Delete build/ and check CXX and CXXFLAGS. To work with such a build, use 'npm run build'.",
    );
    process.exit(1);
  }
}
for (const name of names) cpSync(builtPath(name), prebuiltPath(name));
