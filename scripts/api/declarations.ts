// Cuts a rollup into its declarations. There each starts in the first column, after an empty line.

export interface Declaration {
  readonly name: string;
  readonly isExported: boolean;
  /** Its doc comment, as Markdown. */
  readonly summary: string;
  /** With the doc comments of its members. */
  readonly code: string;
}

const PARTS = /^(?:\/\*\*(?<comment>.*?)\*\/\n)?(?<exported>export )?declare (?<code>.*)$/s;
const NAME = /^(?:abstract class|class|const|function|interface|type) ([\w$]+)/;

/** It throws on what it does not know, which would otherwise be missing from the listing. */
export function declarationsOf(rollup: string): Declaration[] {
  const statements = rollup
    .replace(/^(import .*|export \{\};| +#private;)\n/gm, '')
    .trim()
    .split(/\n{2,}(?=\S)/);
  return statements.map((statement) => {
    const { comment = '', exported, code = '' } = PARTS.exec(statement)?.groups ?? {};
    const [, name] = NAME.exec(code) ?? [];
    if (!name) throw new Error(`Cannot list this statement:\n${statement}`);
    return { name, isExported: Boolean(exported), summary: comment.replace(/^ \* ?/gm, '').trim(), code };
  });
}
