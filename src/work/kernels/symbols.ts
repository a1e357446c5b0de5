// Finds a module's kernels and variables by the names that they have in its source.
import { addon, type SourceName } from '../../../native/binding.js';
import { ExecPlaceError } from '../../../native/errors.js';
import { show } from '../../../places/describing.js';
import { entriesIn, type PtxVariable, variablesIn } from './ptx.js';

const MOST_LISTED = 20;

/** What the compiler and the toolkit's headers define, and the statics of functions. */
const NOT_THE_USERS = /^(\$|_Z[GTZ]|__|(nv|cuda|cub|thrust|cooperative_groups|std)::)/;

/** The simulator's 16-bit floats are instances of a template, whose argument is the width of the mantissa. */
const SIMULATED_FLOAT = /execplace::image::Narrow(Pair)?<(\d+)>/g;

function sourceNameOf(symbol: string): SourceName {
  const { name, parameters } = addon.sourceNameOf(symbol);
  const inCuda = (text: string) =>
    text.replace(
      SIMULATED_FLOAT,
      (_, pair, bits) => `${bits === '10' ? '__half' : '__nv_bfloat16'}${pair ? 2 : ''}`,
    );
  return { name: inCuda(name), parameters: inCuda(parameters) };
}

/** Drops what two spellings of one name commonly differ in. */
function canonical(name: string): string {
  return name
    .replace(/\b(unsigned|short|long)\s+int\b/g, '$1')
    .replace(/\b(\d+)[ul]+\b/gi, '$1')
    .replace(/\b__(?=half|nv_bfloat16)/g, '')
    .replace(/\s+/g, '')
    .replace(/^&?(::)?/, '');
}

const withoutArguments = (name: string): string => canonical(name).replace(/<.*/, '');

function listOf(names: readonly string[]): string {
  const listed = [...new Set(names)].sort();
  return (
    [...listed.slice(0, MOST_LISTED), ...(listed.length > MOST_LISTED ? ['…'] : [])].join(', ') || 'none'
  );
}

/** `all` has the name of each symbol. `advice` is for a name that is not among them. */
function findSymbol(
  noun: string,
  wanted: string,
  all: ReadonlyMap<string, SourceName>,
  advice: string,
): string {
  const key = canonical(wanted);
  const found = [...all].filter(([, { name, parameters }]) =>
    [name, name + parameters].map(canonical).includes(key),
  );
  const [first] = found;
  if (first && found.length === 1) return first[0];
  if (first) {
    const overloads = listOf(found.map(([, { name, parameters }]) => name + parameters));
    throw new ExecPlaceError('INVALID_ARGUMENT', `${show(wanted)} is overloaded. Name one of ${overloads}`);
  }
  const names = [...all].flatMap(([symbol, { name }]) =>
    NOT_THE_USERS.test(symbol) || NOT_THE_USERS.test(name) ? [] : name,
  );
  const instances = names.filter((name) => withoutArguments(name) === withoutArguments(wanted));
  const list = instances.length > 0 ? `That template has ${listOf(instances)}` : `It has ${listOf(names)}`;
  throw new ExecPlaceError('INVALID_ARGUMENT', `it has no ${noun} ${show(wanted)}. ${list}. ${advice}`);
}

const namesOf = (symbols: Iterable<string>) =>
  new Map(Array.from(symbols, (symbol) => [symbol, sourceNameOf(symbol)]));

/** Gives its symbol. */
export function kernelIn(ptx: string, name: string): string {
  const advice =
    'A template needs an explicit instantiation in the source, such as `template __global__ void scale<float>(float*);`';
  return findSymbol('kernel', name, namesOf(entriesIn(ptx).keys()), advice);
}

export function variableIn(ptx: string, name: string): PtxVariable {
  const variables = new Map(variablesIn(ptx).map((variable) => [variable.symbol, variable]));
  const advice = 'Declare it __device__ or __constant__, outside any function and without const';
  return variables.get(findSymbol('variable', name, namesOf(variables.keys()), advice)) as PtxVariable;
}
