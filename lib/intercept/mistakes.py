"""What to tell someone whose feature fails: their own line, what is wrong, and what to write."""

import ast
import difflib
import inspect
import linecache
import re
import textwrap
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from intercept.inputs import InputError
from intercept.user_code import is_users_file

_WHOLE_ARRAYS = "The state's fields are arrays that hold many states at once."
_QUOTES = "'\""  # with which a docstring starts
_IN_NUMPY = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2"}
_IN_NUMPY |= {"pow": "power", "max": "maximum", "min": "minimum", "round": "round", "int": "trunc"}
_REDUCTIONS = {"norm", "sum", "mean", "std", "var", "max", "min", "median", "prod", "cumsum"}
_REDUCTIONS |= {"amax", "amin", "argmax", "argmin", "any", "all", "sort", "roll", "ptp"}


def _report(name: str, fault: str, place: tuple[int, str] | None, advice: str) -> InputError:
    quoted = [f"    line {place[0]}:  {place[1].strip()}"] if place and place[1] else []
    return InputError("\n".join([f"feature {name!r} {fault}", *quoted, advice]).strip())


def _code(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class _ForArrays(ast.NodeTransformer):
    """Rewrites code for single numbers as code for arrays."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        module, _, name = ast.unparse(node.func).rpartition(".")
        arguments = [ast.unparse(argument) for argument in node.args]
        if module not in ("", "math") or (name in ("max", "min") and len(arguments) < 2):
            return node
        if name == "float" and arguments:
            return node.args[0]
        if name == "log" and len(arguments) == 2:  # NumPy's would write into the second
            return _code("np.log({}) / np.log({})".format(*arguments))
        if name in ("max", "min") and len(arguments) > 2:
            arguments[1:] = [ast.unparse(self.visit(_code(f"{name}({', '.join(arguments[1:])})")))]
        if name in _IN_NUMPY or (name != "abs" and isinstance(getattr(np, name, 0), np.ufunc)):
            return _code(f"np.{_IN_NUMPY.get(name, name)}({', '.join(arguments)})")
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        parts = (ast.unparse(self.visit(part)) for part in (node.test, node.body, node.orelse))
        return _code(f"np.where({', '.join(parts)})")

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        sign = "&" if isinstance(node.op, ast.And) else "|"
        return _code(sign.join(f"({ast.unparse(self.visit(part))})" for part in node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        node.op = ast.Invert() if isinstance(node.op, ast.Not) else node.op
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        return _code("&".join(f"({ast.unparse(ast.Compare(a, [op], [b]))})" for a, op, b in pairs))


def _for_arrays(line: str) -> str:
    """Advice on a line that took an array for one number."""
    branch = re.match(r"(?:el)?if\b(.*?):(?!.*\])", line)
    try:
        written = ast.unparse(ast.parse(branch[1].strip() if branch else line))
        better = ast.unparse(_ForArrays().visit(ast.parse(written)))
    except SyntaxError:  # one line of a longer statement
        written = better = ""
    if branch:
        return f"In place of the `if`, write:  np.where({better or 'test'}, if_true, if_false)"
    if better != written:
        return f"Write:  {better}"
    return "Use np.where for `if`, np.maximum and np.minimum for max and min, and np for math."


def _shapes(state: Any) -> str:
    if all(np.ndim(field) == 1 for field in state):
        return "Each field has shape (n,): one number for each of n states."
    shapes = (str(("n", *field.shape[1:])).replace("'", "") for field in state)
    fields = (f"{name} {shape}" for name, shape in zip(state._fields, shapes, strict=True))
    return f"For n states the shapes are: {', '.join(fields)}."


def _diagnose(error: Exception, line: str, state: Any) -> tuple[str, str]:
    """What is wrong, and what to do."""
    text, fault = str(error), f"raised {type(error).__name__}: {str(error).strip()}"
    if re.search("truth value of an array|to Python scalars|define __round__", text):
        return f"treats an array as one number. {_WHOLE_ARRAYS}", _for_arrays(line)
    if isinstance(error, AttributeError) and isinstance(error.obj, type(state)):
        close = difflib.get_close_matches(str(error.name).lower(), state._fields, 1)
        guess = f"Write state.{close[0]}, if you meant that. " if close else ""
        fault = f"reads state.{error.name}, which does not exist."
        return fault, f"{guess}The fields are {', '.join(state._fields)}."
    if isinstance(error, NameError) and error.name in state._fields:
        return fault, f"Write state.{error.name}."
    if isinstance(error, NameError):
        if error.name == "math" or isinstance(getattr(np, str(error.name), 0), np.ufunc):
            return fault, _for_arrays(line)
        first = "import numpy as np" if error.name == "np" else "define it, or check its spelling"
        return fault, f"First {first}."
    if "bitwise_xor" in text:
        return "uses ^, which is not a power in Python.", "Write ** for a power, as in x**2."
    if "values to unpack" in text and len(line.split("=")) == 2:
        return fault, f"The first axis counts the states. To take columns, write:  {line}.T"
    if "tuple indices" in text:
        return fault, f"Write a field with a dot, as in state.{state._fields[0]}."
    if "read-only" in text:
        return "changes the state, which is read-only.", "Write x = x + y, not x += y, or .copy()."
    if "positional argument" in text and not line:
        return fault, "A feature takes the state and nothing else:  def my_feature(state):"
    if "broadcast" in text:
        return (
            fault,
            f"{_shapes(state)}\nx[:, None] adds the axis that lines x up with a wider array.",
        )
    return fault, _shapes(state) if re.search("shape|dimension|axis|ind(ex|ices)", text) else ""


def _users_frame(error: Exception) -> tuple[Any, tuple[int, str] | None]:
    """The innermost code of the user's that the error passed through, and the line."""
    code, place = None, None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_users_file(file := frame.f_code.co_filename):
            code, place = frame.f_code, (number, linecache.getline(file, number).strip())
    return code, place


def raised(name: str, error: Exception, state: Any) -> InputError:
    code, place = _users_frame(error)
    fault, advice = _diagnose(error, place[1] if place else "", state)
    if isinstance(error, ValueError | IndexError):
        place, advice = _one_state_picked(code, state) or (place, advice)
    return _report(name, fault, place, advice)


def _nodes(function: Callable) -> Iterator[tuple[ast.AST, tuple[int, str]]]:
    """Each part of the function's source, if that is to be had, with its line."""
    try:
        lines, first = inspect.getsourcelines(function)
        tree = ast.parse(textwrap.dedent("".join(lines)))
    except OSError, TypeError, SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr):
            yield node, (first + node.lineno - 1, lines[node.lineno - 1])


def _last(function: Callable, kind: Any) -> tuple[Any, tuple[int, str] | None]:
    found = [(node, place) for node, place in _nodes(function) if isinstance(node, kind)]
    return max(found, key=lambda each: each[1], default=(None, None))


def _one_state_picked(function: Any, state: Any) -> tuple[tuple[int, str], str] | None:
    """The first index such as `state.links[-1]`: its line, and how to mend it."""
    wide = "|".join(name for name in state._fields if np.ndim(getattr(state, name)) > 1)
    for node, place in _nodes(function):
        text = ast.unparse(node) if isinstance(node, ast.Subscript) else ""
        if wide and (found := re.fullmatch(rf"(\w+\.(?:{wide}))\[(-?\d+.*)\]", text)):
            mended = f"{found[1]}[:, {found[2]}]"
            return place, f"The first axis counts the states, so {text} picks one. Write:  {mended}"
    return None


def _over_all_states(function: Callable) -> tuple[tuple[int, str], str] | None:
    """The first sum, norm or the like that has no axis: its line, and how to mend it."""
    for node, place in _nodes(function):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            given = [keyword.arg for keyword in node.keywords]
            if node.func.attr in _REDUCTIONS and "axis" not in given:
                call = ast.unparse(node)[:-1] + ", " * bool(node.args or given)
                keep = ", keepdims=True" * (node.func.attr not in ("sort", "roll", "cumsum"))
                return place, f"{call}axis=-1{keep})"
    return None


def _reduction_advice(function: Callable, state: Any) -> tuple[tuple[int, str] | None, str]:
    if picked := _one_state_picked(function, state):
        return picked
    place, mended = _over_all_states(function) or (None, "")
    if not place:
        return None, f"{_shapes(state)}\nThe first axis counts the states: keep it, as in x[:, 0]."
    if all(np.ndim(field) == 1 for field in state):
        return place, "That works across all states. For each, use +, np.maximum or np.hypot."
    return place, f"Without an axis, that works across all states. Write:  {mended}"


def returned(name: str, function: Callable, result: Any, state: Any) -> InputError:
    """For a result that is not an array of real numbers with a row for each state."""
    count, (_, place) = len(state[0]), _last(function, ast.Return)
    if result is None:
        node, place = _last(function, ast.Expr | ast.Assign)
        value = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node or _code("x"))
        value = re.sub(r"^print\((.*)\)$", r"\1", value)
        advice = f"End the function with:  return {'your_result' if value[0] in _QUOTES else value}"
        return _report(name, "returned nothing: a `return` is missing.", place, advice)
    if isinstance(result, list | tuple) and len(result) != count:
        fault = f"returned {len(result)} separate values, but its shape must be (n,) or (n, width)."
        return _report(name, fault, place, "Join arrays side by side:  np.column_stack([a, b])")
    if not isinstance(result, np.ndarray | np.number | float | int) or np.iscomplexobj(result):
        kind = "complex numbers" if isinstance(result, np.ndarray) else f"a {type(result).__name__}"
        return _report(name, f"returned {kind}.", place, "Return a NumPy array of real numbers.")
    fault = f"returned shape {np.shape(result)} for n = {count} states, not (n,) or (n, width)."
    if np.shape(result)[:1] == (count,):
        return _report(name, "returned no real numbers.", place, "Return at least one a state.")
    if np.size(result) and np.size(result) % count == 0 and count > 1:
        return _report(name, fault, place, "Join arrays side by side:  np.column_stack([a, b])")
    culprit, advice = _reduction_advice(function, state)
    return _report(name, fault, culprit or place, advice)


def not_finite(name: str, function: Callable, state: Any) -> InputError:
    place, cause = None, ""
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            function(state)
    except Exception as error:
        place, cause = _users_frame(error)[1], f" ({error})"
    advice = (
        "Keep roots and logarithms from negative numbers, as in np.sqrt(np.maximum(x, 0)), and "
    )
    advice += "divisors from zero, as in a / (np.abs(b) + 1e-6)."
    return _report(name, f"returned NaN or infinity{cause}.", place, advice)


def mixes_states(name: str, function: Callable, state: Any) -> InputError:
    fault = "must depend on one state alone, but each of its rows depends on the other rows."
    return _report(name, fault, *_reduction_advice(function, state))
