"""`//` and `%` by any integer, in terms of the IR's, whose divisor is positive."""

import ast

from checker.ir import exprs, magnitudes, operators
from checker.ir.builder import Builder
from checker.ir.nodes import Const, Halt, Size
from checker.ir.values import Scalar, Static, Value


def divide(builder: Builder, operator: ast.FloorDiv | ast.Mod, left: Value, right: Value) -> Value:
    dividend, divisor = operators.number(left), operators.number(right)
    if isinstance(divisor.expr, Size):
        builder.fixed_sizes.add(divisor.expr.name)
        divisor = operators.number(Static(divisor.expr.value))
    is_zero = exprs.binary("eq", divisor.expr, exprs.integer(0))
    builder.stop_if(is_zero if divisor.magnitude else exprs.TRUE, Halt.ERROR)
    is_negative = exprs.binary("lt", divisor.expr, exprs.integer(0))

    def flipped(value: Value) -> Value:
        return builder.choose(is_negative, lambda: operators.arithmetic(ast.Sub(), Static(0), value), lambda: value)

    positive = flipped(divisor)
    if not isinstance(divisor.expr, Const):
        # The same number, in a form that is positive even on a path that z3 follows past the error.
        magnitudes.build_in(builder, [divisor.expr])
        below = operators.arithmetic(ast.Sub(), positive, Static(1))
        wrapped = operators.number(operators.arithmetic(ast.Mod(), below, Static(divisor.magnitude)))
        positive = Scalar(exprs.binary("add", wrapped.expr, exprs.integer(1)), magnitude=divisor.magnitude)
    result = operators.arithmetic(operator, flipped(dividend), positive)
    return flipped(result) if isinstance(operator, ast.Mod) else result
