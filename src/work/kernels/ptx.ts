/**
 * The sizes of an entry's parameters, read from PTX. The driver reports them only within a context, and a kernel
 * may be compiled before any device is open. Undefined if the declaration is not understood.
 */
export function parameterSizesIn(ptx: string, name: string): number[] | undefined {
  // The text may be a binary image, or damaged, so no pattern here scans the rest of it more than once.
  const code = ptx.replace(/\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g, '');
  const list = code
    .split(/\.entry\s+/)
    .slice(1)
    .map((entry) => /^([^(]*)\(([^)]*)\)/.exec(entry))
    .find((match) => match?.[1]?.trim() === name)?.[2]
    ?.trim();
  if (list === undefined) return undefined;

  const sizes = (list ? list.split(',') : []).map((declaration) => {
    const bits = /\.[bsuf](\d+)\s/.exec(declaration)?.[1];
    const count = /\[(\d+)\]/.exec(declaration)?.[1] ?? 1;
    return (Number(bits) / 8) * Number(count);
  });
  return sizes.every(Number.isInteger) ? sizes : undefined;
}
