/**
 * The sizes of an entry's parameters, read from PTX. The driver reports them only within a context, and a kernel
 * may be compiled before any device is open. Undefined if the declaration is not understood.
 */
export function parameterSizesIn(ptx: string, name: string): number[] | undefined {
  const code = ptx.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, '');
  const entry = [...code.matchAll(/\.entry\s+([^(]+?)\s*\(([^)]*)\)/g)].find((match) => match[1] === name);
  const list = entry?.[2]?.trim();
  if (list === undefined) return undefined;

  const sizes = (list ? list.split(',') : []).map((declaration) => {
    const bits = /\.[bsuf](\d+)\s/.exec(declaration)?.[1];
    const count = /\[(\d+)\]/.exec(declaration)?.[1] ?? 1;
    return (Number(bits) / 8) * Number(count);
  });
  return sizes.every(Number.isInteger) ? sizes : undefined;
}
