export type { PythonBody, PythonObject, PythonValue } from './object.js';
export { Python } from './python.js';
