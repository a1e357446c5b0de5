// All output goes through here, so that a file's name can never act on the terminal.
const { stdout, stderr } = process;
const isLive = stdout.isTTY && process.env.TERM !== 'dumb';
const CLEAR_LINE = isLive ? '\r\x1b[K' : '';
const PROGRESS_INTERVAL_MS = isLive ? 100 : 5000;

/** Control characters, line separators, and the marks that reverse the direction of text. */
const ACTIVE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

function harmless(text: string): string {
  return text.replace(ACTIVE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function say(line = ''): void {
  stdout.write(`${CLEAR_LINE}${harmless(line)}\n`);
}

export function warn(line: string): void {
  if (isLive) stdout.write(CLEAR_LINE);
  stderr.write(`${harmless(line)}\n`);
}

export function sayError(error: unknown): void {
  // When a `using` fails to close after an earlier error, that earlier one is the news.
  if (error instanceof Error && 'suppressed' in error) sayError(error.suppressed);
  else warn(`Error: ${error instanceof Error ? error.message : error}`);
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en-US')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** Counts images: on one rewritten line at a terminal, and on a line now and then in a log. */
export class Progress {
  readonly #label: string;
  readonly #total: number | undefined;
  #done = 0;
  #shownAt = 0;

  constructor(label: string, total?: number) {
    this.#label = label;
    this.#total = total;
    this.#show();
  }

  advance(): void {
    if (++this.#done === this.#total) return;
    if (performance.now() - this.#shownAt >= PROGRESS_INTERVAL_MS) this.#show();
  }

  finish(): void {
    say(this.#line());
  }

  #show(): void {
    this.#shownAt = performance.now();
    // A line that wraps cannot be rewritten.
    if (isLive) stdout.write(CLEAR_LINE + this.#line().slice(0, (stdout.columns || 80) - 1));
    else say(this.#done === 0 ? `${this.#label} ...` : this.#line());
  }

  #line(): string {
    const total = this.#total;
    const images = total === undefined ? count(this.#done, 'image') : `${this.#done} of ${total}`;
    return `${this.#label}: ${images}`;
  }
}
