const MOST_CHARACTERS = 200;

/** Lone surrogates have no UTF-8, and some parsers refuse a whole file for one. */
export function wellFormed(name: string): string {
  return name.replace(/\p{Surrogate}/gu, '\ufffd');
}

/** A name as one short line, for tools that take C strings. A control character shows as its symbol, such as ␀. */
export function labelOf(name: string): string {
  const short = name.length > MOST_CHARACTERS ? `${name.slice(0, MOST_CHARACTERS - 1)}…` : name;
  return wellFormed(short).replace(/[\p{Control}\ufffe\uffff]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : '\ufffd';
  });
}
