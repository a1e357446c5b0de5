// An HTML template tag that escapes every value, except `Markup` that the tag itself made.
import { escapeControls } from '../result/wording.js';

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

/** `false` and `undefined` give nothing, for parts that are left out. */
export type Content = Markup | string | number | false | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  const unindented = parts.map((part) => part.replace(/\n\s+/g, '\n'));
  return new Markup(String.raw({ raw: unindented }, ...values.map(sourceOf)));
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === undefined) return '';
  if (typeof content === 'object') return content.map(sourceOf).join('');
  return escapeControls(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
