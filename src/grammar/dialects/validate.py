"""Checks the Python files under the current folder without importing or running any of them."""

import ast
import importlib.util
import pathlib
import sys
from typing import Iterator


def module_name(path: pathlib.Path) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def is_installed(module: str) -> bool:
    # Looking up a dotted name would import its parent.
    top = module.partition(".")[0]
    return top in sys.modules or importlib.util.find_spec(top) is not None


def import_problems(tree: ast.Module, own: dict[str, ast.Module]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name in own:
                    yield f"the file {alias.name}.py would hide the module that it imports"
                elif not is_installed(alias.name):
                    yield f"there is no module {alias.name}"
        elif isinstance(node, ast.ImportFrom):
            body = own[node.module].body if node.module in own else []
            defined = {item.name for item in body if isinstance(item, ast.FunctionDef)}
            for alias in node.names:
                if alias.name not in defined:
                    yield f"{node.module} does not define {alias.name}"


def problems() -> Iterator[str]:
    own = {}
    for path in sorted(pathlib.Path().rglob("[!.]*.py")):
        source = path.read_text(encoding="utf-8")
        try:
            compile(source, str(path), "exec")
        except SyntaxError as error:
            yield f"{path}:{error.lineno}: {error.msg}"
            continue
        own[module_name(path)] = ast.parse(source)
        if path.name == "__init__.py" and is_installed(module_name(path)):
            yield f"the package {path.parent} would hide an installed module"
    for name, tree in own.items():
        yield from (f"{name}: {problem}" for problem in import_problems(tree, own))


sys.exit("\n".join(problems()) or None)
