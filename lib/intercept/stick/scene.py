"""The arm, stick and duck: as PyBullet bodies, and as the plain geometry that kernels read.

The meshes are read from `pybullet_data` at run time; the duck's licence keeps them out of here.
"""

import os
import tempfile
import weakref
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pybullet_data
from scipy.spatial import ConvexHull

from intercept.stick.task import GRAVITY, HULL_MARGIN, JOINTS, LINKS, STICK_OFFSET, TIME_STEP, Task

ASSETS = Path(pybullet_data.getDataPath())
ARM_HULLS = JOINTS + 1  # the base and links 1-7
DUCK_HULLS = 5
WHOLE_DUCK = ARM_HULLS + DUCK_HULLS  # one hull around the five, to rule them out together
STICK_HULL = WHOLE_DUCK + 1  # a segment, padded by the stick's radius
SOLVER_SWEEPS = 200
DIRECTION_STEPS = 4  # each way along each axis, in the table of where to start a hull search
_MAX_VERTICES = 4096  # room for all hulls; a hull has fewer than six edge ends a vertex

HULL = np.dtype(
    [
        ("furthest", "u2", (2 * DIRECTION_STEPS + 1,) * 3),  # the vertex for each direction
        ("inside", "f8", (3,)),  # the mean of the vertices
        ("margin", "f8"),
        ("reach", "f8"),  # the radius of a bounding sphere about the body's centre of mass
        ("capsule_ends", "f8", (2, 3)),  # of a bounding capsule
        ("capsule_radius", "f8"),
    ],
    align=True,
)
SCENE = np.dtype(
    [
        ("speed_change", "f8", (JOINTS,)),  # by one action in one step; zero for a locked joint
        ("speed_kept", "f8"),  # from one step to the next: all, or none under velocity actions
        ("max_joint_speed", "f8"),
        ("joint_limit", "f8", (JOINTS,)),
        ("joint_damping", "f8", (JOINTS,)),
        ("motor_torque", "f8"),
        ("mass", "f8", (LINKS,)),
        ("inertia", "f8", (LINKS, 3)),  # about the link's own axes
        # Each joint, in the frame at its parent's centre of mass. It turns about its own z axis.
        ("joint_origin", "f8", (JOINTS, 3)),
        ("joint_axes", "f8", (3 * JOINTS, 3)),
        ("centre_of_mass", "f8", (ARM_HULLS, 3)),  # in the joint's frame
        ("stick_ends", "f8", (2, 3)),  # in the frame at link 7's centre of mass
        ("stick_radius", "f8"),
        ("duck_reach", "f8"),  # the radius of a ball around the duck, about its centre of mass
        ("duck_core", "f8"),  # and of one inside it
        ("vertices", "f8", (_MAX_VERTICES, 3)),  # about each body's centre of mass
        ("first_neighbour", "u4", (_MAX_VERTICES + 1,)),
        ("neighbours", "u4", (6 * _MAX_VERTICES,)),
    ]
)

_STICK_LINK = """<robot><link name="{name}">
  <inertial><mass value="0.05"/>
    <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.001" iyz="0" izz="0.001"/></inertial>
  <visual><origin rpy="0 {pitch} 0"/><geometry>{shape}</geometry>
    <material name="wood"><color rgba="0.85 0.1 0.1 1"/></material></visual>
  <collision><origin rpy="0 {pitch} 0"/><geometry>{shape}</geometry></collision></link>
<joint name="{name}_joint" type="fixed"><parent link="lbr_iiwa_link_7"/><child link="{name}"/>
  <origin xyz="{along} 0 {offset}"/></joint></robot>"""


@cache
def _import_pybullet() -> Any:
    """Imports PyBullet without the build banner that it writes to the process's stderr."""
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            import pybullet
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    return pybullet


pybullet = _import_pybullet()


def _arm_with_stick(task: Task) -> ElementTree.ElementTree:
    tree: Any = ElementTree.parse(ASSETS / "kuka_iiwa" / "model.urdf")
    for mesh in tree.iter("mesh"):
        mesh.set("filename", str(ASSETS / "kuka_iiwa" / mesh.get("filename")))
    sphere = f'<sphere radius="{task.stick_radius}"/>'
    cylinder = f'<cylinder radius="{task.stick_radius}" length="{task.stick_length}"/>'
    for name, shape, share in ("base", sphere, 0), ("middle", cylinder, 0.5), ("tip", sphere, 1):
        link = _STICK_LINK.format(
            name=f"stick_{name}",
            shape=shape,
            pitch=np.pi / 2,
            along=share * task.stick_length,
            offset=STICK_OFFSET,
        )
        tree.getroot().extend(ElementTree.fromstring(link))
    return tree


class World:
    """A PyBullet client with the arm and the duck in it. It lasts while something refers to it."""

    def __init__(self, task: Task) -> None:
        self.client = pybullet.connect(pybullet.DIRECT)
        weakref.finalize(self, pybullet.disconnect, self.client)
        here = {"physicsClientId": self.client}
        pybullet.setGravity(0, 0, -GRAVITY, **here)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=TIME_STEP, numSolverIterations=SOLVER_SWEEPS, **here
        )
        with tempfile.TemporaryDirectory() as folder:
            urdf = str(Path(folder) / "arm.urdf")
            _arm_with_stick(task).write(urdf, encoding="utf-8")
            flags = pybullet.URDF_USE_IMPLICIT_CYLINDER
            self.robot = pybullet.loadURDF(urdf, useFixedBase=True, flags=flags, **here)
        self.duck = pybullet.loadURDF(
            str(ASSETS / "duck_vhacd.urdf"),
            globalScaling=task.duck_scale,
            flags=pybullet.URDF_USE_INERTIA_FROM_FILE,  # equal about all axes, so spin is constant
            **here,
        )
        pybullet.changeDynamics(self.duck, -1, linearDamping=0, angularDamping=0, **here)
        pybullet.setCollisionFilterGroupMask(self.duck, -1, 0, 0, **here)


def _duck_pieces(vertices: np.ndarray) -> list[np.ndarray]:
    """PyBullet lists the duck's hulls end to end; its mesh file says where each one stops."""
    pieces = (ASSETS / "duck_vhacd.obj").read_text().split("o convex_")[1:]
    return np.split(vertices, np.cumsum([piece.count("v ") for piece in pieces])[:-1])


def _edges(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A convex hull's corners, and its edges as sorted (from, to) rows, both ways."""
    if len(points) == 2:
        return points, np.array([[0, 1], [1, 0]])
    corners, faces = np.unique(ConvexHull(points).simplices, return_inverse=True)
    pairs = faces.reshape(-1, 3)[:, [0, 1, 1, 0, 1, 2, 2, 1, 0, 2, 2, 0]].reshape(-1, 2)
    return points[corners], np.unique(pairs, axis=0)


def _bounding_capsule(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The ends and radius of a capsule around the points, along their longest principal axis."""
    axes = np.linalg.svd(points - points.mean(axis=0))[2]
    spans = points @ axes.T
    axis, centre = axes[0], (spans.min(axis=0) + spans.max(axis=0)) / 2 @ axes
    along = (points - centre) @ axis
    across = np.linalg.norm(points - centre - np.outer(along, axis), axis=1)
    cap = np.sqrt(across.max() ** 2 - across**2)
    ends = [(along + cap).min(), (along - cap).max()]
    return centre + np.outer(ends, axis), across.max()


@lru_cache(maxsize=16)
def geometry(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """One `SCENE` record and a `HULL` record for each hull, measured from PyBullet's bodies."""
    world = World(task)
    arm, duck, here = world.robot, world.duck, {"physicsClientId": world.client}
    joints = [pybullet.getJointInfo(arm, joint, **here) for joint in range(JOINTS)]
    centres = [pybullet.getDynamicsInfo(arm, link, **here)[3] for link in range(-1, JOINTS)]
    links = [pybullet.getDynamicsInfo(arm, link, **here) for link in range(LINKS)]
    meshes = [np.array(pybullet.getMeshData(arm, link, **here)[1]) for link in range(-1, JOINTS)]
    whole_duck = np.array(pybullet.getMeshData(duck, -1, **here)[1])
    meshes += [*_duck_pieces(whole_duck), whole_duck]

    scene = np.zeros(1, SCENE)
    accelerates = task.actions == "acceleration"
    change = task.acceleration * TIME_STEP if accelerates else task.max_joint_speed
    scene["speed_change"][0, : task.free_joints], scene["speed_kept"] = change, accelerates
    scene["max_joint_speed"] = task.max_joint_speed
    scene["joint_limit"] = [joint[9] for joint in joints]
    scene["joint_damping"] = [joint[6] for joint in joints]
    scene["motor_torque"] = task.motor_torque
    scene["mass"], scene["inertia"] = [link[0] for link in links], [link[2] for link in links]
    scene["joint_origin"] = [joint[14] for joint in joints]
    # PyBullet gives the parent-to-child rotation, whose rows are the child's axes.
    axes = [pybullet.getMatrixFromQuaternion(joint[15]) for joint in joints]
    scene["joint_axes"] = np.reshape(axes, (-1, 3))
    scene["centre_of_mass"] = centres
    stick = np.array([[0, 0, STICK_OFFSET], [task.stick_length, 0, STICK_OFFSET]]) - centres[-1]
    scene["stick_ends"], scene["stick_radius"] = stick, task.stick_radius

    hulls = np.zeros(STICK_HULL + 1, HULL)
    directions = np.moveaxis(np.indices(HULL["furthest"].shape), 0, -1) - DIRECTION_STEPS
    vertex = neighbour = 0
    for index, mesh in enumerate([*meshes, stick]):
        corners, edges = _edges(mesh)
        margin = task.stick_radius if index == STICK_HULL else HULL_MARGIN
        ends, radius = _bounding_capsule(corners)
        reach = np.linalg.norm(corners, axis=1).max()
        furthest = vertex + np.argmax(directions @ corners.T, axis=-1)
        hulls[index] = furthest, corners.mean(axis=0), margin, reach + margin, ends, radius + margin
        starts = neighbour + np.searchsorted(edges[:, 0], np.arange(len(corners) + 1))
        scene["vertices"][0, vertex : vertex + len(corners)] = corners
        scene["first_neighbour"][0, vertex : vertex + len(starts)] = starts
        scene["neighbours"][0, neighbour : neighbour + len(edges)] = vertex + edges[:, 1]
        vertex, neighbour = vertex + len(corners), neighbour + len(edges)
    scene["duck_reach"] = hulls["reach"][WHOLE_DUCK]
    body = ConvexHull(meshes[ARM_HULLS])  # the duck's first hull holds its centre of mass
    scene["duck_core"] = HULL_MARGIN - body.equations[:, 3].max()
    return scene, hulls
