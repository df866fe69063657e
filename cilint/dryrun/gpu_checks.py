"""Whether a Python program is sure to fail where torch finds no GPU."""

from __future__ import annotations

import ast
import re
import warnings
from functools import lru_cache

from cilint.model.value import HOLE

_PROBE = r"torch\.(cuda|xpu)\.(is_available\(\)|device_count\(\)( > [0-9]+| [>=]= [1-9][0-9]*)?)"
_EXITS = ("exit", "sys.exit", "SystemExit")


@lru_cache(maxsize=64)
def insists_on_gpu(program: str) -> bool:
    """Only statements at the top count, and only until one that may end the program otherwise."""
    if not re.search(_PROBE, program):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(HOLE.sub("_", program)).body
        for statement in statements:
            if _fails_without_gpu(statement):
                return True
            if any(map(_is_exit, ast.walk(statement))):
                break
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return False


def _fails_without_gpu(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert(test):
            return _needs_gpu(test)
        case ast.If(ast.UnaryOp(ast.Not(), test), [*first, last]):
            is_plain = not any(_is_exit(node) for one in first for node in ast.walk(one))
            return is_plain and _needs_gpu(test) and _fails(last)
    match _status_of(statement):
        case ast.UnaryOp(ast.Not(), test):
            return _needs_gpu(test)
        case ast.IfExp(test, _, ast.Constant(status)):
            return bool(status) and _needs_gpu(test)
    return False


def _needs_gpu(test: ast.expr) -> bool:
    if isinstance(test, ast.BoolOp):
        return (any if isinstance(test.op, ast.And) else all)(map(_needs_gpu, test.values))
    return bool(re.fullmatch(_PROBE, ast.unparse(test)))


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise) and not any(map(_is_exit, ast.walk(statement))):
        return True
    status = _status_of(statement)
    return isinstance(status, ast.Constant) and bool(status.value)


def _status_of(statement: ast.stmt) -> ast.expr | None:
    match statement:
        case ast.Expr(ast.Call(name, [status])) | ast.Raise(ast.Call(name, [status])):
            return status if _is_exit(name) else None
    return None


def _is_exit(node: ast.AST) -> bool:
    return isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) in _EXITS
