// @ts-check
// The pieces of each file that can be cited, as the TypeScript compiler sees them. units.py describes the fields.
// Reads {path: text} on stdin and prints {path: [unit]}. `typescript` must be on NODE_PATH.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const ts = require("typescript");

/** @typedef {{owner: string, prefix: string, guards: string, statement: ts.Node}} Context */

/** @type {(...parts: unknown[]) => string} */
const computeHash = (...parts) => createHash("sha1").update(JSON.stringify(parts)).computeHash("hex").slice(0, 16);

/** A semicolon that only guards the line it starts. @type {(node: ts.Node) => boolean} */
const isLeadingSemicolon = (node) => ts.isEmptyStatement(node) && "statements" in node.parent;

/** @type {(node: ts.Node) => ts.Node[]} */
function getChildren(node) {
  /** @type {ts.Node[]} */
  const all = [];
  ts.forEachChild(node, (child) => void (isLeadingSemicolon(child) || all.push(child)));
  return all;
}

/** JSX children, with each run of text as it renders. @type {(node: ts.JsxElement | ts.JsxFragment) => string[]} */
function renderJsx(node) {
  const pieces = getChildren(node).map((child) => {
    if (ts.isJsxText(child)) return child.text.replace(/^\s*\n\s*|\s*\n\s*$/g, "");
    if (ts.isJsxExpression(child) && /^\{(" "|' ')\}$/.test(child.getText())) return " ";
    return ts.isJsxExpression(child) && !child.expression ? "" : `<${hashNode(child)}>`;
  });
  return [pieces.join("").replace(/\s+/g, " ")];
}

/** @type {WeakMap<ts.Node, string>} */
const hashCache = new WeakMap();

/** A hash of the tree, without parentheses or quotes. @type {(node: ts.Node | undefined) => string} */
function hashNode(node) {
  if (!node) return "";
  if (ts.isParenthesizedExpression(node)) return hashNode(node.expression);
  if (ts.isParenthesizedTypeNode(node)) return hashNode(node.type);
  if (ts.isUnionTypeNode(node) && node.types.length === 1) return hashNode(node.types[0]);
  const cached = hashCache.get(node);
  if (cached) return cached;
  const fields = /** @type {Record<string, unknown>} */ (/** @type {unknown} */ (node));
  const isKey = ts.isStringLiteral(node) && "name" in node.parent && node.parent.name === node;
  const inner = ts.isJsxElement(node) || ts.isJsxFragment(node) ? renderJsx(node) : getChildren(node).map(hashNode);
  const flags = node.flags & (ts.NodeFlags.BlockScoped | ts.NodeFlags.OptionalChain);
  const details = ["text", "operator", "token", "isTypeOnly", "keywordToken"].map((key) => fields[key]);
  const kind = isKey ? ts.SyntaxKind.Identifier : node.kind;
  const hash = computeHash(kind, flags, details, inner);
  hashCache.set(node, hash);
  return hash;
}

/** What decides whether `child` runs. @type {(node: ts.Node, child: ts.Node) => string | undefined} */
function hashCondition(node, child) {
  if (ts.isIfStatement(node) && child !== node.expression)
    return computeHash(hashNode(node.expression), child === node.elseStatement);
  if (ts.isConditionalExpression(node) && child !== node.condition)
    return computeHash(hashNode(node.condition), child === node.whenFalse);
  if (ts.isIterationStatement(node, false) && child === node.statement)
    return computeHash(
      getChildren(node)
        .filter((it) => it !== child)
        .map(hashNode),
    );
  if ((ts.isSwitchStatement(node) || ts.isCaseClause(node)) && child !== node.expression) return hashNode(node.expression);
  if (ts.isCatchClause(node) && child === node.block) return computeHash(hashNode(node.variableDeclaration));
  return undefined;
}

/** @type {(node: ts.Node) => string | undefined} */
function getName(node) {
  if (ts.isVariableStatement(node)) {
    const [{ name, initializer }] = node.declarationList.declarations;
    return initializer && ts.isFunctionLike(initializer) && ts.isIdentifier(name) ? name.text : undefined;
  }
  const isMember = ts.isMethodDeclaration(node) && ts.isClassLike(node.parent);
  const isNamed =
    isMember || ts.isFunctionDeclaration(node) || ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node);
  const name = isNamed ? ts.getNameOfDeclaration(/** @type {ts.Declaration} */ (node)) : undefined;
  return name && ts.isIdentifier(name) ? name.text : undefined;
}

/** @type {(path: string, text: string) => object[]} */
function collectUnits(path, text) {
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const starts = file.getLineStarts();
  /** @type {(index: number) => number} */
  const getLineIndex = (index) => file.getLineAndCharacterOfPosition(index).line;
  /** @type {object[]} */
  const all = [];

  /** @type {(run: ts.Node[], context: Context, name?: string) => void} */
  function addUnit(run, { owner, guards, statement }, name = "") {
    const last = run[run.length - 1];
    // Without semicolons, a statement takes in the one that guards the next line.
    const final = last.getLastToken();
    const [from, to] = [run[0].getStart(), final?.kind === ts.SyntaxKind.SemicolonToken ? final.pos : last.end];
    const [start, end] = [getLineIndex(from), getLineIndex(to)];
    const alone =
      !text.slice(starts[start], from).trim() && /^[,;\s]*(\/\/.*\s*)?$/.test(text.slice(to, starts[end + 1]));
    const defines = run.length === 1 && getName(last) ? `${owner}.${getName(last)}` : "";
    const statementHash = ts.isPropertyAssignment(last) ? hashNode(statement) : "";
    all.push({
      start: start + 1,
      end: end + 1,
      alone,
      code: computeHash(run.map(hashNode)),
      guards,
      statement: statementHash,
      owner,
      defines,
      name,
    });
  }

  /** @type {(node: ts.Node, context: Context) => void} */
  function visitNode(node, context) {
    const name = getName(node);
    if (name) {
      addUnit([node], context, context.prefix + name);
      const isType = ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node);
      context = { ...context, owner: `${context.owner}.${name}`, prefix: isType ? `${name}.` : context.prefix };
    }
    const isList = ts.isBlock(node) || ts.isSourceFile(node) || ts.isCaseClause(node) || ts.isClassLike(node);
    const all = getChildren(node);
    all.forEach((child, index) => {
      const guard = hashCondition(node, child);
      const isStatement = isList && (ts.isStatement(child) || ts.isClassElement(child));
      const inner = {
        ...context,
        guards: guard ? computeHash(context.guards, guard) : context.guards,
        statement: isStatement ? child : context.statement,
      };
      if (isStatement || ts.isPropertyAssignment(child)) addUnit([child], inner);
      if (isStatement && index + 2 < all.length && ts.isStatement(all[index + 2])) addUnit(all.slice(index, index + 3), inner);
      visitNode(child, inner);
    });
  }

  visitNode(file, { owner: "", prefix: "", guards: "", statement: file });
  return all;
}

/** @type {Record<string, string>} */
const texts = JSON.parse(fs.readFileSync(0, "utf8"));
process.stdout.write(
  JSON.stringify(Object.fromEntries(Object.entries(texts).map(([path, text]) => [path, collectUnits(path, text)]))),
);
