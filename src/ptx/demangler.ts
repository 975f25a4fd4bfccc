// Recovers source names from Itanium C++ mangled names. Template arguments and parameter types are dropped.

/** Reads the length-prefixed identifiers of `mangled` from `start`: all consecutive ones if `isNested`, else one. */
function readIdentifiers(mangled: string, start: number, isNested: boolean): string[] {
  const identifiers: string[] = [];
  const lengthPrefix = /L?(\d{1,4})/y;
  lengthPrefix.lastIndex = start;
  for (let match = lengthPrefix.exec(mangled); match; match = isNested ? lengthPrefix.exec(mangled) : null)
    identifiers.push(mangled.slice(lengthPrefix.lastIndex, (lengthPrefix.lastIndex += Number(match[1]))));
  return identifiers;
}

/** Returns `outer::scale` for `_ZN5outer5scaleIfEEvPT_`. A name that is not mangled is returned unchanged. */
export function demangleName(mangled: string): string {
  const [prefix, nested] = /^_Z(N?)/.exec(mangled) ?? [];
  if (!prefix) return mangled;
  const identifiers = readIdentifiers(mangled, prefix.length, nested !== '');
  return (
    identifiers.filter((identifier) => !/^_(GLOBAL__N|INTERNAL)_/.test(identifier)).join('::') || mangled
  );
}

/**
 * Returns the unqualified source name of the variable `symbol`: the text after the last `$` in Warpstep's PTX, or the
 * last identifier of a mangled name. That of a function's static variable follows the function's whole signature.
 */
export function demangleVariableName(symbol: string): string {
  if (!symbol.startsWith('_Z')) return symbol.slice(symbol.lastIndexOf('$') + 1);
  let name = symbol;
  const lengthPrefix = /[1-9]\d*(?=[a-z_])/gi;
  for (let match = lengthPrefix.exec(symbol); match; match = lengthPrefix.exec(symbol)) {
    // A number that reaches past the end is a template argument or an array size.
    if (lengthPrefix.lastIndex + Number(match[0]) > symbol.length) continue;
    [name = symbol] = readIdentifiers(symbol, match.index, false);
    lengthPrefix.lastIndex += Number(match[0]);
  }
  return name;
}
