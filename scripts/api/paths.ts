import { join } from 'node:path';

/** The `outDir` of this folder's tsconfig.json, from where this file runs. */
export const BUILD = join(import.meta.dirname, '../..');

/** A path in the checkout. */
export const pathOf = (relative: string): string => join(BUILD, '../..', relative);
