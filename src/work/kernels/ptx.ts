// What PTX declares. The driver reports a part of this, and only within a context, but code may be compiled before any
// device is open. The text may be a binary image, or damaged, so no pattern here scans the rest of it more than once.

export interface PtxParameter {
  readonly bytes: number;
  /** `integer` includes pointers. `bits` says nothing of the type, as for a struct. */
  readonly kind: 'float' | 'integer' | 'bits';
}

export interface PtxVariable {
  readonly symbol: string;
  readonly bytes: number;
  /** As CUDA C++ spells it. */
  readonly space: '__device__' | '__constant__' | '__managed__';
}

const withoutComments = (ptx: string): string => ptx.replace(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, '');

/** `bytes` is NaN if the declaration is not understood. */
function typeOf(declaration: string): PtxParameter {
  const [, letter, bits] = /\.([bsuf])(\d+)\s/.exec(declaration) ?? [];
  const count = /\[(\d+)\]/.exec(declaration)?.[1] ?? 1;
  const kind = letter === 'b' ? 'bits' : letter === 'f' ? 'float' : 'integer';
  return { bytes: (Number(bits) / 8) * Number(count), kind };
}

/** The list of parameters of each kernel, by its symbol. */
export function entriesIn(ptx: string): Map<string, string> {
  const entries = new Map<string, string>();
  for (const entry of withoutComments(ptx)
    .split(/\.entry\s+/)
    .slice(1)) {
    const [, symbol, list = ''] = /^([^(]*)\(([^)]*)\)/.exec(entry) ?? [];
    if (symbol !== undefined) entries.set(symbol.trim(), list.trim());
  }
  return entries;
}

/** Undefined if the declaration is not understood. */
export function parametersIn(ptx: string, symbol: string): PtxParameter[] | undefined {
  const list = entriesIn(ptx).get(symbol);
  if (list === undefined) return undefined;
  const parameters = (list ? list.split(',') : []).map(typeOf);
  return parameters.every(({ bytes }) => Number.isInteger(bytes)) ? parameters : undefined;
}

/** For NVRTC's output, which starts each declaration on a line of its own. */
export function variablesIn(ptx: string): PtxVariable[] {
  const declarations = ptx.matchAll(
    /^(?:\.(?:visible|weak) )?\.(global|const) [^=;\n]* ([^\s=;[]+)(?:\[\d+\])?(?= =|;)/gm,
  );
  return Array.from(declarations, ([declaration, space, symbol]) => ({
    symbol: symbol as string,
    bytes: typeOf(declaration).bytes,
    space:
      space === 'const' ? '__constant__' : declaration.includes('.managed') ? '__managed__' : '__device__',
  }));
}
