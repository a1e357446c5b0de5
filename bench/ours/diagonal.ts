export const diagonalOf = (cells: ArrayLike<number>, size: number): number[] =>
  Array.from({ length: size }, (_, i) => cells[i * (size + 1)] ?? Number.NaN);
