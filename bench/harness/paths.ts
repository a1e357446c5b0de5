import { fileURLToPath } from 'node:url';

// This module runs from dist/bench/harness/, while the CUDA and C++ sources stay where they are.
const root = new URL('../../../', import.meta.url);

export const sourcePath = (name: string): string => fileURLToPath(new URL(`bench/${name}`, root));
export const scriptPath = (name: string): string => fileURLToPath(new URL(`dist/bench/${name}`, root));
export const builtPath = (name: string): string => fileURLToPath(new URL(`build/bench/${name}`, root));

/** The interpreter that has the frameworks. */
export const PYTHON: string = process.env.PYTHON || 'python3';
