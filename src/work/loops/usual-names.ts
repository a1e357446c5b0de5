// The constants, types and mixed-type maths that a loop has without any header. None is a macro, and a using-directive
// brings them in, so that an argument or a local variable of the same name hides them.

const constants = (type: string, values: Record<string, string | number>): [string, string][] =>
  Object.entries(values).map(([name, value]) => [
    name,
    `[[maybe_unused]] constexpr ${type} ${name} = ${value};`,
  ]);

const INFINITY = 'execplace_loop::kInfinity';

const INTEGERS = [
  [8, 'char', 'SCHAR', 'UCHAR'],
  [16, 'short', 'SHRT', 'USHRT'],
  [32, 'int', 'INT', 'UINT'],
  [64, 'long long', 'LLONG', 'ULLONG'],
] as const;

/** Each has the type that NVRTC's headers give it, so that a preamble may include those too. */
const DECLARATIONS = new Map<string, string>([
  ...constants('float', {
    INFINITY,
    HUGE_VALF: INFINITY,
    NAN: 'execplace_loop::kNan',
    FLT_MIN: '0x1p-126',
    FLT_MAX: '0x1.fffffep127',
    FLT_EPSILON: '0x1p-23',
  }),
  ...constants('double', {
    HUGE_VAL: INFINITY,
    DBL_MIN: '0x1p-1022',
    DBL_MAX: Number.MAX_VALUE,
    DBL_EPSILON: Number.EPSILON,
    M_E: Math.E,
    M_LOG2E: Math.LOG2E,
    M_LOG10E: Math.LOG10E,
    M_LN2: Math.LN2,
    M_LN10: Math.LN10,
    M_PI: Math.PI,
    M_PI_2: Math.PI / 2,
    M_PI_4: Math.PI / 4,
    M_1_PI: 1 / Math.PI,
    M_2_PI: 2 / Math.PI,
    M_2_SQRTPI: 2 / Math.sqrt(Math.PI),
    M_SQRT2: Math.SQRT2,
    M_SQRT1_2: Math.SQRT1_2,
  }),
  ...constants('size_t', { SIZE_MAX: '~size_t{}' }),
  ['intptr_t', 'using intptr_t = long long;'],
  ['uintptr_t', 'using uintptr_t = unsigned long long;'],
  ...INTEGERS.flatMap(([bits, type, signed, unsigned]): [string, string][] => {
    const most = 2n ** BigInt(bits - 1) - 1n;
    const [max, min, unsignedMax] = [`${most}`, `-${most} - 1`, `${2n * most + 1n}u`];
    return [
      [`int${bits}_t`, `using int${bits}_t = signed ${type};`],
      [`uint${bits}_t`, `using uint${bits}_t = unsigned ${type};`],
      ...[`INT${bits}`, signed].flatMap((prefix) =>
        constants(bits < 32 ? 'int' : type, { [`${prefix}_MAX`]: max, [`${prefix}_MIN`]: min }),
      ),
      ...constants(bits < 32 ? 'int' : `unsigned ${type}`, {
        [`UINT${bits}_MAX`]: unsignedMax,
        [`${unsigned}_MAX`]: unsignedMax,
      }),
    ];
  }),
]);

const REAL_FUNCTIONS =
  `acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc exp exp10 exp2
  expm1 fabs fdim floor fma fmax fmin fmod hypot isfinite isinf isnan lgamma log log10 log1p log2 logb nearbyint nextafter
  normcdf pow rcbrt remainder rint round rsqrt signbit sin sinh sinpi sqrt tan tanh tgamma trunc`.split(
    /\s+/,
  );

/** A variadic template loses to CUDA's overloads and to a user's, where those match exactly. */
const overload = (name: string, type: string, body = `return ::${name}(T(a)...);`): [string, string] => [
  name,
  `template <class... A, class T = execplace_loop::${type}<A...>> __device__ auto ${name}(A... a) { ${body} }`,
];

const OVERLOADS = new Map<string, string>([
  ...REAL_FUNCTIONS.map((name) => overload(name, 'Real')),
  overload('min', 'Common'),
  overload('max', 'Common'),
  overload('abs', 'Common', 'if constexpr (T(-1) > 0) return T(a...); else return ::abs(T(a)...);'),
]);

/** Whether a header may define the name as a macro, which would replace an argument's name. */
export const isUsualName = (name: string): boolean => DECLARATIONS.has(name);

const COMMENT = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

/** Matches `NAME =`, and `type NAME` before one of `; ( { [`. Neither can be a use of a constant or a type. */
const DECLARED =
  /\b(\w+)(?=\s*=[^=])|\b(?!(?:return|else|const|volatile|operator|new)\b)\w+[ \t]+(\w+)(?=\s*[;({[])/g;

/**
 * Declares the names that the user's code mentions, since each costs time to compile. `shared` is the code at file scope.
 * What it declares for itself is left out, since there the two would be ambiguous.
 */
export function usualNamesFor(local: readonly string[], shared: readonly string[]): string {
  const mentioned = new Set([...local, ...shared].flatMap((text) => text.match(/\w+/g) ?? []));
  const declared = new Set(
    shared.flatMap((text) =>
      Array.from(text.replace(COMMENT, ' ').matchAll(DECLARED), ([, assigned, typed]) => assigned ?? typed),
    ),
  );
  const lines = [...mentioned].flatMap(
    (name) => OVERLOADS.get(name) ?? (declared.has(name) ? [] : (DECLARATIONS.get(name) ?? [])),
  );
  return `namespace execplace_usual {\n${lines.join('\n')}\n}\nusing namespace execplace_usual;`;
}
