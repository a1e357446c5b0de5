export type { PythonBody } from './body.js';
export type { PythonObject, PythonValue } from './object.js';
export { Python } from './python.js';
