export const range = (length) => Array.from({ length }, (_, index) => index);

/** `into` keeps what came before a failure. */
export async function collect(results, into = []) {
  for await (const result of results) into.push(result);
  return into;
}

/** Gives 0, 1, 2 and so on, and counts the calls that it gets. */
export function countingSource() {
  const source = {
    drawn: 0,
    released: 0,
    [Symbol.iterator]: () => ({
      next: () => ({ done: false, value: source.drawn++ }),
      return: () => ({ done: true, value: ++source.released }),
    }),
  };
  return source;
}
