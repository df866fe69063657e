"""Whether `setup.py` leaves a variable of the environment as its caller gave it."""

from __future__ import annotations

import ast

from cilint.dryrun.projects.setup_gates import dotted, is_environ, is_variable_read


def only_supplies_default(tree: ast.Module, name: str) -> bool:
    """Whether all that it does with the variable, beside printing it, is for when there is none."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.If(test, _, otherwise) if _is_unset(test, name):
                waiting += otherwise
            case ast.Expr(ast.Call(function)) if dotted(function) == "print":
                pass
            case ast.Expr(ast.Call(ast.Attribute(whole, "setdefault"))) if is_environ(whole):
                pass
            case ast.Constant(text) | ast.keyword(text) if text == name:
                return False
            case _:
                waiting += ast.iter_child_nodes(node)
    return True


def _is_unset(test: ast.expr, name: str) -> bool:
    """Whether the test fails for any value that is not empty."""
    match test:
        case ast.BoolOp(ast.And(), parts):
            return _is_unset(parts[0], name)
        case ast.Compare(ast.Constant(key), [ast.NotIn()], [whole]):
            return key == name and is_environ(whole)
        case ast.UnaryOp(ast.Not(), read):
            return _reads(read, name)
        case ast.Compare(read, [ast.Is() | ast.Eq()], [ast.Constant(None | "")]):
            return _reads(read, name)
    return False


def _reads(node: ast.expr, name: str) -> bool:
    match node:
        case ast.Call(_, [ast.Constant(key), *_]):
            return key == name and is_variable_read(node)
    return False
