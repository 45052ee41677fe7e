"""The pieces of a file that can be cited, as Python's own parser sees them. units.cjs does the same for TypeScript."""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Unit:
    """A symbol, or else whole lines: a statement, three in a row, or one argument."""

    start: int
    end: int
    # No other code is on its lines.
    alone: bool
    # Hashes of its syntax tree, of the conditions around it, and of the statement that holds an argument.
    code: str
    guards: str
    statement: str
    # The dotted path of the definitions around it, and for a definition its own.
    owner: str
    defines: str
    # How a symbol is cited. Empty for lines.
    name: str

    def get_lines(self, source: str) -> list[str]:
        return source.split("\n")[self.start - 1 : self.end]


class UnitIndex:
    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self.by_code: dict[tuple[str, str, str], list[Unit]] = defaultdict(list)
        for unit in units:
            self.by_code[unit.name, unit.code, unit.guards].append(unit)

    def find_equal(self, unit: Unit) -> list[Unit]:
        return self.by_code.get((unit.name, unit.code, unit.guards), [])

    def find_equal_siblings(self, unit: Unit) -> list[Unit]:
        return [other for other in self.find_equal(unit) if other.owner == unit.owner]

    def find_by_name(self, name: str) -> list[Unit]:
        """A bare name matches index any depth."""
        return [unit for unit in self.units if name and name in (unit.name, unit.name.rpartition(".")[2])]

    def list_code_hashes(self, definition: str) -> list[str]:
        return [unit.code for unit in self.units if unit.name and unit.defines == definition]


def compute_hash(*parts: object) -> str:
    text = repr([ast.dump(part) if isinstance(part, ast.AST) else part for part in parts])
    return hashlib.sha1(text.encode()).hexdigest()[:16]


def hash_condition(node: ast.AST, field: str) -> str | None:
    """What decides whether the children in `field` run."""
    match node, field:
        case ast.If(test) | ast.While(test) | ast.IfExp(test), "body" | "orelse":
            return compute_hash(test, field)
        case ast.For(target, over) | ast.AsyncFor(target, over), "body" | "orelse":
            return compute_hash(target, over, field)
        case ast.ExceptHandler(caught, name), "body":
            return compute_hash(caught, name)
        case ast.Match(subject), "cases":
            return compute_hash(subject)
        case ast.match_case(pattern, guard), "body":
            return compute_hash(pattern, guard)
    return None


def parse_python(source: str) -> UnitIndex | None:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Constant(str(text)) as docstring):
                docstring.value = [line.strip() for line in text.strip().splitlines()]  # type: ignore[assignment]
            case ast.Constant():
                node.kind = None
    lines = [line.encode() for line in source.split("\n")]
    units: list[Unit] = []

    def add_unit(run: Sequence[ast.stmt | ast.keyword], owner: str, guards: str, statement: str, name: str = "") -> None:
        first, last = run[0], run[-1]
        end = last.end_lineno or last.lineno
        rest = lines[end - 1][last.end_col_offset :].lstrip(b", \t\r")
        alone = not lines[first.lineno - 1][: first.col_offset].strip() and rest[:1] in (b"", b"#")
        defines = f"{owner}.{first.name}" if len(run) == 1 and isinstance(first, Definition) else ""
        units.append(Unit(first.lineno, end, alone, compute_hash(*run), guards, statement, owner, defines, name))

    def visit_node(node: ast.AST, owner: str, prefix: str, guards: str, statement: ast.AST) -> None:
        if isinstance(node, Definition):
            add_unit([node], owner, guards, "", prefix + node.name)
            owner, prefix = f"{owner}.{node.name}", f"{node.name}." if isinstance(node, ast.ClassDef) else prefix
        for field, value in ast.iter_fields(node):
            children = [
                child for child in (value if isinstance(value, list) else [value]) if isinstance(child, ast.AST)
            ]
            inner = compute_hash(guards, found) if (found := hash_condition(node, field)) else guards
            statements = [child for child in children if isinstance(child, ast.stmt)]
            for index in range(len(statements) - 2):
                add_unit(statements[index : index + 3], owner, inner, "")
            for child in children:
                if isinstance(child, ast.stmt) and not lines[child.lineno - 1].lstrip().startswith(b"elif"):
                    add_unit([child], owner, inner, "")
                elif isinstance(child, ast.keyword):
                    add_unit([child], owner, inner, compute_hash(statement))
                visit_node(child, owner, prefix, inner, child if isinstance(child, ast.stmt) else statement)

    visit_node(tree, "", "", "", tree)
    return UnitIndex(units)
