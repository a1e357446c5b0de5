export type { PythonKeywords } from './keywords.js';
export type { PythonArgument, PythonBody, PythonObject, PythonValue } from './object.js';
export { Python } from './python.js';
