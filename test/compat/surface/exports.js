import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import ts from 'typescript';
import { note, otherSide } from './compare.js';

const { TypeFlags, SymbolFlags } = ts;
const DEEPEST = 20;

/** What the package exports, with every type spelt out, so that neither inner names nor files matter. */
export async function exportsOf(root) {
  const entry = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).exports['.'];
  const file = join(root, entry.types);
  const program = ts.createProgram([file], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ES2023,
    types: ['node'],
    typeRoots: [join(root, 'node_modules/@types')],
  });
  const checker = program.getTypeChecker();
  const values = await import(pathToFileURL(join(root, entry.default)));
  const surface = {};

  const isBuiltIn = ({ symbol }) =>
    symbol?.flags & (SymbolFlags.Interface | SymbolFlags.Class) &&
    symbol.declarations.some((one) => /node_modules\/(typescript|@types)\//.test(one.getSourceFile().fileName));
  const isList = (type) => checker.isArrayType(type) || checker.isTupleType(type);
  const isObject = (type) => (type.isIntersection() ? type.types.every(isObject) : type.flags & TypeFlags.Object);

  function formOf(type) {
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return 'unknown';
    if (type.flags & TypeFlags.StringLike && !type.isLiteral()) return 'string';
    if (type.flags & TypeFlags.Instantiable) return 'generic';
    if (!isObject(type)) return checker.typeToString(type);
    if (isList(type)) return 'array';
    return isBuiltIn(type) ? type.symbol.name : 'object';
  }

  function walk(path, side, whole, above) {
    const members = whole.isUnion() ? whole.types : [whole];
    note(surface, path, side, ...members.map(formOf));
    // A client that is passed back in is one that the package gave, and its verbs are spelt out there.
    if (above.includes(whole) || / client \w+$/.test(path)) return;
    if (above.length > DEEPEST) throw new Error(`the type at "${path}" has no end`);
    const into = (step, type, to = side) => walk(`${path} ${step}`, to, type, [...above, whole]);
    const objects = members.filter((type) => formOf(type) === 'object');
    for (const type of members) {
      if (isList(type)) checker.getTypeArguments(type).forEach((item) => into('[]', item));
      if (formOf(type) === 'Promise') into('awaited', checker.getTypeArguments(type)[0]);
    }
    for (const type of objects) {
      for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
        signature.parameters.forEach((parameter, index) => {
          const step = `(${index + 1})`;
          into(step, checker.getTypeOfSymbol(parameter), otherSide[side]);
          if (parameter.valueDeclaration?.dotDotDotToken)
            note(surface, `${path} ${step}`, otherSide[side], 'undefined');
        });
        into('()', signature.getReturnType());
      }
      for (const index of checker.getIndexInfosOfType(type)) into('*', index.type);
      for (const property of type.getProperties().filter(({ name }) => !/^(#|__@|prototype$)/.test(name))) {
        if (property.declarations?.some((one) => one.getSourceFile().fileName.includes('/@types/'))) continue;
        into(property.name, checker.getTypeOfSymbol(property));
        if (side === 'takes' && objects.some((other) => !other.getProperty(property.name)))
          note(surface, `${path} ${property.name}`, side, 'undefined');
      }
    }
  }

  for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
    const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const { name } = exported;
    if (name in values) walk(`export ${name}`, 'gives', checker.getTypeOfSymbol(symbol), []);
    if (symbol.flags & SymbolFlags.Type)
      walk(`type ${name}`, name.endsWith('Options') ? 'takes' : 'gives', checker.getDeclaredTypeOfSymbol(symbol), []);
  }
  return surface;
}
