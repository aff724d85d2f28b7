#!/usr/bin/env python3
"""Writes src/math/curves.rs: for each curve, the shortest Chebyshev interpolant that is good enough. Needs mpmath."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 60
Real = Any
Function = Callable[[Real], Real]
DIGITS = (24, 53)


@dataclass
class Curve:
    name: str
    meaning: str
    function: Function
    ends: tuple[Real, Real]
    # What turns the curve's error into the relative error of the result.
    weight: Function
    # The error that is allowed, in parts of the float's relative rounding error.
    slack: float = 0.25


def odd(function: Function) -> Function:
    return lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s


def scaled_tail(t: Real) -> Real:
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


@cache
def quantile_ratio(w: Real) -> Real:
    """The normal quantile of p over 2p - 1, where w = -ln(4p(1 - p))."""
    distance = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log(2 * (1 + distance))
    return mp.findroot(lambda x: mp.log(mp.ncdf(-x)) - log_tail, mp.sqrt(1.6 * w)) / distance


def stirling(s: Real) -> Real:
    x = 1 / mp.sqrt(s)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def log_series(u: Real) -> Real:
    return 2 * mp.atanh(u / 2)


EIGHTH_TURN, LOG_REACH = (0, 0.787**2), (0, 0.3432**2)
CURVES = [
    Curve("sin", "(sin(x) / x - 1) / s", odd(mp.sin), EIGHTH_TURN, lambda s: s),
    Curve("cos", "(cos(x) - 1 + s / 2) / s²", lambda s: (mp.cos(mp.sqrt(s)) - 1 + s / 2) / s**2, EIGHTH_TURN, lambda s: s * s),
    Curve("tan", "(tan(x) / x - 1) / s", odd(mp.tan), EIGHTH_TURN, lambda s: s),
    Curve("asin", "(asin(x) / x - 1) / s", odd(mp.asin), (0, 0.25), lambda s: s),
    Curve("atan", "(atan(x) / x - 1) / s", odd(mp.atan), (0, 1), lambda s: s, 0.7),
    Curve("sinh", "(sinh(x) / x - 1) / s", odd(mp.sinh), (0, 1), lambda s: s),
    Curve("tanh", "(tanh(x) / x - 1) / s", odd(mp.tanh), (0, 0.625**2), lambda s: s),
    Curve("exp", "(exp(x) - 1 - x) / x²", lambda x: (mp.expm1(x) - x) / x**2, (-0.3467, 0.3468), lambda x: x * x),
    Curve("exp_m1", "The same", lambda x: (mp.expm1(x) - x) / x**2, (-0.41, 0.411), abs),
    Curve("log", "(2 atanh(x / 2) / x - 1) / s", odd(log_series), LOG_REACH, lambda s: s),
    Curve("ln_1p", "(ln(1 + x) - x) / x²", lambda x: (mp.log1p(x) - x) / x**2, (-0.3334, 0.3335), abs, 0.4),
    Curve("long_log", "(That - 1 / 12) / s", lambda s: (odd(log_series)(s) - 1 / mp.mpf(12)) / s, LOG_REACH, lambda s: s * s, 2**-12),
    Curve("erf", "erf(x) / x - 1", lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1, (0, 1), lambda _: 1),
    Curve("erfc", "(1 + 2z) exp(z²) erfc(z) - 1, where x = (z - 4) / (z + 4)", scaled_tail, (-1, 0.745), lambda _: 1, 0.5),
    Curve("quantile", "The normal quantile of p over 2p - 1, where x + 3.125 = w = -ln(4p(1 - p))",
          lambda x: quantile_ratio(x + 3.125), (-3.125, 3.125), lambda _: 0.8, 0.5),
    Curve("quantile_tail", "That times v, where x + 0.25 = v = 1 / √w",
          lambda x: (x + 0.25) * quantile_ratio((x + 0.25) ** -2), (-0.125, 0.1501), lambda _: 0.8, 0.5),
    Curve("quantile_far", "The same, where x + 0.078125 = v",
          lambda x: (x + 0.078125) * quantile_ratio((x + 0.078125) ** -2), (-0.0416, 0.047), lambda _: 0.8, 0.5),
    Curve("gamma_from_0", "ln Γ(1 + z) / z, where z = x + 0.375", lambda x: mp.loggamma(1.375 + x) / (x + 0.375), (-0.375, 0.376), lambda _: 4),
    Curve("gamma_near_1", "ln Γ(1 + x) / x", lambda x: mp.loggamma(1 + x) / x, (-0.25, 0.501), lambda _: 4, 0.5),
    Curve("gamma_near_2", "ln Γ(2 + x) / x", lambda x: mp.loggamma(2 + x) / x, (-0.5, 1.001), lambda _: 4, 0.5),
    Curve("stirling", "z times what Stirling's formula lacks of ln Γ(z), where x = 1 / z²", stirling, (0, 1 / 9), mp.sqrt),
]


def interpolant(function: Function, low: Real, high: Real, terms: int) -> list[Real]:
    points = nodes(low, high, terms)
    powers = mp.matrix([[x**power for power in range(terms)] for x in points])
    return list(mp.lu_solve(powers, mp.matrix([function(x) for x in points])))


def nodes(low: Real, high: Real, count: int) -> list[Real]:
    return [low + (high - low) * (1 - mp.cospi((step + mp.mpf(0.5)) / count)) / 2 for step in range(count)]


def fit(curve: Curve, digits: int) -> list[Real]:
    """The coefficients, from the lowest power up."""
    low, high = map(mp.mpf, curve.ends)
    samples = [(x, curve.function(x)) for x in nodes(low, high, 97)]
    for terms in range(2, 40):
        coefficients = interpolant(curve.function, low, high, terms)
        error = max(abs(sum(c * x**power for power, c in enumerate(coefficients)) - y) * curve.weight(x) for x, y in samples)
        if error < curve.slack / mp.mpf(2) ** digits:
            return coefficients
    raise ArithmeticError(f"{curve.name} does not converge")


def literal(number: Real, digits: int) -> str:
    if digits == DIGITS[1]:
        return repr(float(number))
    single = struct.pack("f", float(number))
    texts = (f"{struct.unpack('f', single)[0]:.{count}e}" for count in range(1, 10))
    return repr(float(next(text for text in texts if struct.pack("f", float(text)) == single)))


def main() -> None:
    lines = ["//! Written by `fit.py`. Coefficients rise in power, first for `f32` and then for `f64`. `s` is x².", "", "curves! {"]
    for curve in CURVES:
        variable = "s" if "/ s" in curve.meaning or curve.name == "erf" else "x"
        lines.append(f"    /// {curve.meaning}, for {variable} from {curve.ends[0]:.4g} to {curve.ends[1]:.4g}.")
        lines.append(f"    {curve.name}_curve")
        for digits in DIGITS:
            numbers = [literal(number, digits) for number in fit(curve, digits)]
            step = 6 if digits == DIGITS[0] else 4
            rows = [", ".join(numbers[start : start + step]) for start in range(0, len(numbers), step)]
            lines.append("        [" + ",\n         ".join(rows) + "]")
    (Path(__file__).parent / "src/math/curves.rs").write_text("\n".join([*lines, "}", ""]))


if __name__ == "__main__":
    main()
