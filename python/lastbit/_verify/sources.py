"""Python source that rebuilds a user's kernel, for a snippet that stands alone.

What can be imported without lastbit is imported, so that the snippet follows a fix. The rest is
copied, with all that it uses.
"""

import ast
import inspect
import io
import math
import pickle
import sys
import sysconfig
import textwrap
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from lastbit._verify.cases import pack

UNPICKLE = """def unpickled(text):
    class Reader(pickle.Unpickler):
        persistent_load = staticmethod(globals().__getitem__)

    return Reader(io.BytesIO(zlib.decompress(base64.b64decode(text)))).load()"""
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class NoSource(Exception):
    pass


def _home(value: Any) -> ModuleType | None:
    """The module that has a function or a class under its own name."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return module if getattr(module, getattr(value, "__name__", ""), None) is value else None


def _is_installed(module: ModuleType | None) -> bool:
    is_script = module is None or module.__name__ == "__main__"
    return not is_script and (getattr(module, "__file__", None) or _INSTALLED[0]).startswith(
        _INSTALLED
    )


def _root(module: ModuleType) -> Path | None:
    """The folder from which a user's module can be imported, unless it would import lastbit."""
    path, parts = (
        Path(getattr(module, "__file__", None) or "").absolute(),
        module.__name__.split("."),
    )
    path = path.parent if path.name == "__init__.py" else path.with_suffix("")
    owners = (
        getattr(x, "__module__", None) or getattr(x, "__name__", "") for x in vars(module).values()
    )
    if list(path.parts[-len(parts) :]) != parts or any(
        str(o).startswith("lastbit") for o in owners
    ):
        return None
    return path.parents[len(parts) - 1]


def subject_name(kernel: Any) -> str | None:
    """As --subject takes it."""
    if not (module := _home(kernel)):
        return None
    if _is_installed(module):
        return f"{module.__name__}:{kernel.__name__}"
    file = getattr(module, "__file__", None)
    return file and f"{file}:{kernel.__name__}"


def _definition(function: FunctionType) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    tree = ast.parse("".join(inspect.findsource(code)[0]))
    places = {(line, column) for line, _, column, end in code.co_positions() if end}

    def overlap(node: ast.Lambda) -> int:
        inner = [x for x in ast.walk(node.body) if isinstance(x, ast.expr)]
        return sum((x.lineno, x.col_offset) in places for x in inner)

    for node in ast.walk(tree):
        if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
            continue
        if min([node.lineno, *(x.lineno for x in node.decorator_list)]) == code.co_firstlineno:
            return node
    lambdas = [
        x for x in ast.walk(tree) if isinstance(x, ast.Lambda) and x.lineno == code.co_firstlineno
    ]
    return max(lambdas, key=overlap)


class Source:
    def __init__(self, reserved: set[str]) -> None:
        self.imports: dict[str, None] = {}
        self.definitions: list[str] = []
        self._bound: dict[str, Any] = dict.fromkeys(reserved, self)

    def bind(self, name: str, value: Any) -> None:
        """Makes the name stand for the value. Raises NoSource."""
        if name in self._bound:
            if self._bound[name] is not value:
                raise NoSource(f"it has two meanings for {name}")
            return
        self._bound[name] = value
        try:
            self._write(name, value)
        except (
            OSError,
            TypeError,
            ValueError,
            AttributeError,
            SyntaxError,
            pickle.PickleError,
        ) as error:
            raise NoSource(f"{name} cannot be copied: {error}") from None

    def _write(self, name: str, value: Any) -> None:
        module = value if isinstance(value, ModuleType) else _home(value)
        if module and self._can_import(module):
            what = value.__name__
            line = f"import {what}" if module is value else f"from {module.__name__} import {what}"
            self.imports[line if what == name else f"{line} as {name}"] = None
        elif self._is_copied(value):
            self._copy(name, value)
        else:
            self.definitions.append(f"{name} = {self.expression(value)}")

    def _can_import(self, module: ModuleType) -> bool:
        if _is_installed(module):
            return True
        if root := _root(module):
            self.imports[f"sys.path.insert(0, {str(root)!r})"] = None
        return root is not None

    def _is_copied(self, value: Any) -> bool:
        if not isinstance(value, FunctionType | type):
            return False
        if isinstance(value, FunctionType) and value.__code__.co_filename.startswith(_INSTALLED):
            return False
        module = _home(value)
        return not _is_installed(sys.modules.get(value.__module__)) and not (
            module and self._can_import(module)
        )

    def _copy(self, name: str, value: Any) -> None:
        node: Any
        if isinstance(value, type):
            (node,) = ast.parse(textwrap.dedent(inspect.getsource(value))).body
            members = [getattr(each, "__func__", each) for each in vars(value).values()]
            functions = [each for each in members if isinstance(each, FunctionType)]
            scope = (
                vars(sys.modules[value.__module__]).copy()
                if value.__module__ in sys.modules
                else {}
            )
        else:
            node, functions, scope = _definition(value), [value], {}
            # Decorators and defaults were evaluated when it was defined.
            node.decorator_list, keywords = [], value.__kwdefaults__ or {}
            node.args.defaults = [self._parsed(each) for each in value.__defaults__ or ()]
            node.args.kw_defaults = [
                self._parsed(keywords[each.arg]) if each.arg in keywords else None
                for each in node.args.kwonlyargs
            ]
        for function in functions:
            cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            scope |= function.__globals__ | {key: cell.cell_contents for key, cell in cells}
        own = {
            key
            for each in functions
            for key in each.__code__.co_varnames + each.__code__.co_cellvars
        }
        used = {x.id: None for x in ast.walk(node) if isinstance(x, ast.Name) and x.id not in own}
        for key in filter(scope.__contains__, used):
            self.bind(key, scope[key])
        if isinstance(node, ast.Lambda):
            self.definitions.append(f"{name} = {ast.unparse(node)}")
            return
        self._bound.setdefault(node.name, value)
        if self._bound[node.name] is not value:
            node.name = name
        self.definitions.append(
            ast.unparse(node) + ("" if name == node.name else f"\n\n{name} = {node.name}")
        )

    def _parsed(self, value: Any) -> ast.expr:
        return ast.parse(self.expression(value), mode="eval").body

    def expression(self, value: Any) -> str:
        if type(value) is float and not math.isfinite(value):
            return f"float('{value}')"
        if (
            value is None
            or type(value) in (bool, int, float, str)
            or type(value).__name__ == "dtype"
        ):
            return repr(value)
        stream = io.BytesIO()

        class Writer(pickle.Pickler):
            persistent_id = staticmethod(self._name_if_copied)

        Writer(stream).dump(value)
        if UNPICKLE not in self.definitions:
            self.definitions.insert(0, UNPICKLE)
        return f"unpickled({pack(stream.getvalue())!r})"

    def _name_if_copied(self, value: Any) -> str | None:
        if not self._is_copied(value):
            return None
        name: str = value.__name__ if value.__name__.isidentifier() else f"part_{len(self._bound)}"
        self.bind(name, value)
        return name
