// What theory says of a factorization of this size.

/** The leading term, by which rates are usually quoted. */
export const operationsOf = (size: number): number => size ** 3 / 3;

/** Rounding can add up along a row. In a tiny matrix, that of the check itself counts as much. */
export const residualLimitOf = (size: number): number => Math.max(size, 16) * Number.EPSILON;
