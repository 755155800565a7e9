"""Three-dimensional algebra on tuples, which numba keeps in registers."""

import math
from typing import Any

from intercept.jit import inline

Vector = tuple[float, float, float]
Rotation = tuple[Vector, Vector, Vector]  # its columns: where the x, y and z axes point

_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(8)))
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(8)))


@inline
def row(array: Any, index: Any) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@inline
def vector(array: Any) -> Vector:
    return array[0], array[1], array[2]


@inline
def set_vector(array: Any, value: Vector) -> None:
    array[0], array[1], array[2] = value


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def rotate(rotation: Rotation, a: Vector) -> Vector:
    x, y, z = rotation
    return add(add(scale(x, a[0]), scale(y, a[1])), scale(z, a[2]))


@inline
def rotate_back(rotation: Rotation, a: Vector) -> Vector:
    x, y, z = rotation
    return dot(x, a), dot(y, a), dot(z, a)


@inline
def turn(a: Vector, axis: Vector, cosine: float) -> Vector:
    """`a` turned by the unit quaternion with vector part `axis` and scalar part `cosine`."""
    twice = scale(cross(axis, a), 2.0)
    return add(add(a, scale(twice, cosine)), cross(axis, twice))


@inline
def clamp(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@inline
def sine_cosine(angle: float) -> tuple[float, float]:
    """Within 1e-9 for |angle| <= pi, at a fraction of the C library's cost."""
    half = angle / 2
    sine = cosine = 0.0
    for term in range(len(_SINE_SERIES)):
        sine = sine * (half * half) + _SINE_SERIES[term]
        cosine = cosine * (half * half) + _COSINE_SERIES[term]
    sine *= half
    return 2 * sine * cosine, 1 - 2 * sine * sine
