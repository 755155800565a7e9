"""Distances between segments, and exact contact between padded convex hulls (GJK)."""

import math
from typing import Any

import numba
import numpy as np

from intercept.jit import OPTIONS, inline
from intercept.stick.scene import DIRECTION_STEPS
from intercept.stick.vectors import (
    Rotation,
    Vector,
    add,
    clamp,
    cross,
    dot,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)

Pose = tuple[Rotation, Vector]
_MIDDLE = DIRECTION_STEPS + 0.5  # of the table of directions, plus a half to round
_TINY = 1e-30  # keeps a division by a zero length finite
_TOLERANCE = 1e-6  # m
_MAX_ITERATIONS = 48  # reached only when the gap is within rounding of zero


@inline
def place(pose: Pose, point: Vector) -> Vector:
    return add(rotate(pose[0], point), pose[1])


@inline
def nearest_on_segment(start: Vector, end: Vector) -> Vector:
    """The segment's nearest point to the origin."""
    along = subtract(end, start)
    share = clamp(-dot(start, along) / (dot(along, along) + _TINY), 0.0, 1.0)
    return add(start, scale(along, share))


@inline
def near_segment(point: Vector, start: Vector, end: Vector, distance: float) -> bool:
    gap = nearest_on_segment(subtract(start, point), subtract(end, point))
    return dot(gap, gap) <= distance**2


@inline
def segments_near(a0: Vector, a1: Vector, b0: Vector, b1: Vector, distance: float) -> bool:
    a, b, offset = subtract(a1, a0), subtract(b1, b0), subtract(a0, b0)
    aa, ab, bb = dot(a, a), dot(a, b), dot(b, b)
    on_a = (ab * dot(b, offset) - bb * dot(a, offset)) / (abs(aa * bb - ab * ab) + _TINY)
    on_b = (ab * clamp(on_a, 0.0, 1.0) + dot(b, offset)) / (bb + _TINY)
    return near_segment(add(b0, scale(b, clamp(on_b, 0.0, 1.0))), a0, a1, distance)


@inline
def furthest_vertex(scene: Any, hull: Any, direction: Vector) -> Vector:
    """Climbs the edges from a tabulated start. On a convex hull the first summit is the highest."""
    longest = max(abs(direction[0]), abs(direction[1]), abs(direction[2])) + _TINY
    x, y, z = add(scale(direction, DIRECTION_STEPS / longest), (_MIDDLE, _MIDDLE, _MIDDLE))
    vertex = np.uint32(hull.furthest[int(x), int(y), int(z)])
    height = dot(row(scene.vertices, vertex), direction)
    while True:
        here = vertex
        for edge in range(scene.first_neighbour[here], scene.first_neighbour[here + 1]):
            neighbour = scene.neighbours[edge]
            rise = dot(row(scene.vertices, neighbour), direction)
            if rise > height:
                vertex, height = neighbour, rise
        if vertex == here:
            return row(scene.vertices, vertex)


@inline
def _nearest_on_triangle(new: Vector, a: Vector, b: Vector) -> Vector:
    """The nearest point to the origin, given that it is not on the old edge a-b."""
    normal = cross(subtract(a, new), subtract(b, new))
    sides = dot(cross(new, a), normal), dot(cross(a, b), normal), dot(cross(b, new), normal)
    if min(sides) > 0 and dot(normal, normal) > 1e-20:
        return scale(normal, dot(new, normal) / dot(normal, normal))
    first, second = nearest_on_segment(new, a), nearest_on_segment(new, b)
    return first if dot(first, first) < dot(second, second) else second


@inline
def _encloses_origin(a: Vector, b: Vector, c: Vector, d: Vector) -> bool:
    ab, cd = cross(a, b), cross(c, d)
    volumes = dot(b, cd), -dot(a, cd), dot(d, ab), -dot(c, ab)
    return min(volumes) > 1e-15 or max(volumes) < -1e-15


@inline
def _nearer_triangle(
    a: Vector, b: Vector, c: Vector, new: Vector
) -> tuple[Vector, Vector, Vector, Vector]:
    """Of the triangles that have `new` for a corner, the nearest to the origin, and that point."""
    least, nearest = math.inf, new
    for p, q in (a, b), (b, c), (c, a):
        candidate = _nearest_on_triangle(new, p, q)
        if dot(candidate, candidate) < least:
            nearest, least, a, b = candidate, dot(candidate, candidate), p, q
    return a, b, new, nearest


@numba.njit(**OPTIONS)
def hulls_touch(scene: Any, first: Any, first_pose: Pose, second: Any, second_pose: Pose) -> bool:
    """Whether two hulls are within their margins of each other.

    GJK moves a triangle of the shapes' difference toward the origin. Its nearest point bounds
    the distance from above and the supporting plane bounds it from below, so the search stops as
    soon as either settles the question. The triangle starts as one point three times over.
    """
    margin = first.margin + second.margin
    a = b = c = nearest = subtract(
        place(first_pose, vector(first.inside)), place(second_pose, vector(second.inside))
    )
    for _ in range(_MAX_ITERATIONS):
        distance = math.sqrt(dot(nearest, nearest))
        if distance <= margin:
            return True
        on_first = furthest_vertex(scene, first, rotate_back(first_pose[0], scale(nearest, -1.0)))
        on_second = furthest_vertex(scene, second, rotate_back(second_pose[0], nearest))
        new = subtract(place(first_pose, on_first), place(second_pose, on_second))
        if dot(new, nearest) > margin * distance:
            return False
        if _encloses_origin(a, b, c, new):
            return True
        a, b, c, nearest = _nearer_triangle(a, b, c, new)
    return False


@numba.njit(**OPTIONS)
def segment_distance(scene: Any, hull: Any, pose: Pose, start: Vector, end: Vector) -> float:
    """From a segment to a padded hull, or 0 if they touch: GJK, until its two bounds meet."""
    start = rotate_back(pose[0], subtract(start, pose[1]))
    end = rotate_back(pose[0], subtract(end, pose[1]))
    a = b = c = nearest = subtract(start, vector(hull.inside))
    distance = 0.0
    for _ in range(_MAX_ITERATIONS):
        distance = math.sqrt(dot(nearest, nearest))
        on_segment = start if dot(start, nearest) < dot(end, nearest) else end
        new = subtract(on_segment, furthest_vertex(scene, hull, nearest))
        if distance <= hull.margin or dot(new, nearest) >= distance * (distance - _TOLERANCE):
            break
        if _encloses_origin(a, b, c, new):
            return 0.0
        a, b, c, nearest = _nearer_triangle(a, b, c, new)
    return max(0.0, distance - hull.margin)
