export type { PythonKeywords } from './keywords.js';
export type { PythonArrays, PythonBody, PythonObject, PythonValue } from './object.js';
export { Python } from './python.js';
