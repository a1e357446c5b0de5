// What a loop's tokens prove about it. This is no C++ parser: it knows a plain subset, and doubts all else.
import type { LoopSpec } from '../../core/launch.js';
import { INDICES } from './stage-code.js';

/** Only a *plain* loop has facts. Its iterations depend on nothing but their indices and its arguments. */
export interface BodyFacts {
  /** The arrays of which each iteration uses only its own element, as `x[i]` or `x(i, j)`. */
  readonly ownArrays: ReadonlySet<string>;
}

type Tokens = readonly string[];

const COMMENT = /\/\/[^\n]*|\/\*[\s\S]*?\*\//g;
const TOKEN = /\.?\d(?:[eEpP][+-]|[\w.])*|\w+|&&|[-+*/%&|^<>=!]=|\S/g;

/** Spliced lines and trigraphs, which could move the end of a comment. */
const SPLICING = /\\|\?\?\/|\r(?!\n)/;
/** Literals that could hide tokens, directives, digraphs and qualified names. */
const UNUSUAL_TEXT = /[^\s\w!%-&(-?[\]^{|}~]|[%<:]:|<%|[%:]>|\?\?/;

/**
 * Words that declare types, keep state, have effects, or depend on which thread runs an iteration. The words of an inner loop
 * are here too: such a body may be bound by arithmetic, which a plain loop's rounding would slow down.
 */
const UNUSUAL_WORD = new RegExp(
  `^(?:${`for while goto typedef using struct class union enum template decltype typeof namespace operator try extern thread_local asm
    volatile bitand and and_eq addressof new delete malloc free alloca printf assert clock clock64 threadIdx blockIdx
    blockDim gridDim execplace(?!_combine)\\w* cuda\\w* CU[a-z]\\w* _Pragma
    __(?:sync|shfl|ballot|any|all|uni|active|match|reduce|threadfence|shared|managed|builtin|ld|st|asm|volatile|attribute|typeof|decltype|LINE|COUNTER|func|FUNC|PRETTY)\\w*`
    .split(/\s+/)
    .join('|')})$`,
);

const TYPE =
  /^(?:auto|bool|char|short|int|long|signed|unsigned|float|double|const|constexpr|u(?:char|short|int|long)|__int\d+|\w+_t)$/;
/** The keywords that an expression may follow. */
const KEYWORDS = ['return', 'else', 'case', 'sizeof', 'not', 'or', 'xor', 'bitor', 'compl'];

const isWord = (token = '') => /^[A-Za-z_]/.test(token);
const isName = (token = '') => isWord(token) && !KEYWORDS.includes(token);
const isOneOf = (token: string | undefined, choices: string) => choices.split(' ').includes(token ?? '');
const depthChangeAt = (token: string | undefined) =>
  isOneOf(token, '( [ {') ? 1 : isOneOf(token, ') ] }') ? -1 : 0;

const known = new WeakMap<LoopSpec, BodyFacts | undefined>();

export function factsOf(spec: LoopSpec): BodyFacts | undefined {
  if (!known.has(spec)) known.set(spec, prove(spec));
  return known.get(spec);
}

/** Whether its code is that of a plain loop, whatever its arguments are and whether or not it is being debugged. */
export function hasPlainCode({ body, preamble, rank, parameters }: LoopSpec): boolean {
  const names = parameters.map(({ name }) => name);
  const shared = tokensOf(preamble);
  const local = [
    body,
    ...parameters.flatMap((parameter) => (parameter.kind === 'reduction' ? parameter.combine : [])),
  ];
  return (
    shared !== undefined &&
    isPlain(shared, [], []) &&
    hasNoState(shared) &&
    local
      .map(tokensOf)
      .every(
        (tokens) => tokens && !tokens.includes('static') && isPlain(tokens, INDICES.slice(0, rank), names),
      )
  );
}

function prove(spec: LoopSpec): BodyFacts | undefined {
  const { body, rank, parameters, hasAliases, checksBounds } = spec;
  // A token stands for an effect that the arguments do not show.
  const hasToken = parameters.some(({ kind }) => kind === 'token');
  if (hasAliases || checksBounds || hasToken || !hasPlainCode(spec)) return undefined;

  const tokens = tokensOf(body) as Tokens;
  const indices = INDICES.slice(0, rank);
  const forms = rank === 0 ? [] : [`( ${indices.join(' , ')} )`, ...(rank === 1 ? ['[ i ]'] : [])];
  const isOwnUse = (at: number) => {
    const next = `${tokens.slice(at + 1, at + 8).join(' ')} `;
    return (
      !isAddressOf(tokens, at - 1) && [...forms, '. extent ('].some((form) => next.startsWith(`${form} `))
    );
  };
  const isOwnArray = (name: string) =>
    rank > 0 && tokens.every((token, at) => token !== name || tokens[at - 1] === '.' || isOwnUse(at));
  return { ownArrays: new Set(parameters.map(({ name }) => name).filter(isOwnArray)) };
}

function tokensOf(text: string): Tokens | undefined {
  const code = text.replace(COMMENT, ' ');
  return SPLICING.test(text) || UNUSUAL_TEXT.test(code) ? undefined : (code.match(TOKEN) ?? []);
}

/** Whether the code has no lambda and no reference, hides no index, and takes addresses only of things that it names. */
function isPlain(tokens: Tokens, indices: Tokens, argumentNames: Tokens): boolean {
  let depth = 0;
  return tokens.every((token, at) => {
    const next = tokens[at + 1];
    depth += depthChangeAt(token);
    if (depth < 0 || UNUSUAL_WORD.test(token)) return false;
    if (token === ']' && (isOneOf(next, '( {') || isName(next))) return false;
    if (isOneOf(token, '& &&') && isOneOf(next, ') >')) return false;
    if (isAddressOf(tokens, at)) {
      const isCall = tokens[at + 2] === '(' && !argumentNames.includes(next as string);
      if (isCall || !/^\w/.test(next ?? '')) return false;
    }
    const isType = (TYPE.test(token) && !argumentNames.includes(token)) || (isName(token) && isName(next));
    return !isType || declaresPlainly(tokens, at, indices);
  });
}

/** Whether the token is an `&` that may be unary. After a `)` it may be, unless that cannot end a cast. */
function isAddressOf(tokens: Tokens, at: number): boolean {
  const endsValue = (token = '') => /^(?:\.?\d|\])/.test(token);
  const before = tokens[at - 1];
  const isNumberInBrackets = before === ')' && /^\d/.test(tokens[at - 2] ?? '');
  return tokens[at] === '&' && !(isName(before) || endsValue(before) || isNumberInBrackets);
}

/** For the type at `start`: whether none of the declarators that follow it is a reference or an index. */
function declaresPlainly(tokens: Tokens, start: number, indices: Tokens): boolean {
  const before = tokens[start - 1] ?? ';';
  const mayStartStatement =
    isWord(before) ||
    isOneOf(before, '; { } ) :') ||
    (before === '(' && isOneOf(tokens[start - 2], 'if switch constexpr'));
  if (tokens[start + 1] === '(' && !mayStartStatement) return true;

  let expectsName = true;
  for (let at = start + 1, depth = 0; at < tokens.length && depth >= 0; at++) {
    const token = tokens[at] as string;
    depth += depthChangeAt(token);
    if (!expectsName) {
      if (depth === 0 && token === ';') break;
      expectsName = depth === 0 && token === ',';
    } else if (!isOneOf(token, '* (') && !TYPE.test(token)) {
      if (isOneOf(token, '& && [') || indices.includes(token)) return false;
      // The type belongs to a cast.
      if (!isWord(token)) break;
      expectsName = false;
    }
  }
  return true;
}

/** Whether code at file scope has only functions and constants. A fused kernel would get its own copy of any variable. */
function hasNoState(tokens: Tokens): boolean {
  let [depth, start] = [0, 0];
  return tokens.every((token, at) => {
    depth += depthChangeAt(token);
    if (depth > 0) return token !== 'static';
    if (token === '}' && !isOneOf(tokens[at + 1], '; ,')) start = at + 1;
    if (token !== ';') return true;
    const [head = ''] = tokens.slice(start, at).join(' ').split(/[=({]/);
    start = at + 1;
    return /\b(?:const|constexpr|__constant__)\b/.test(head) && !head.includes('*');
  });
}
