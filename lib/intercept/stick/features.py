"""The stick task's built-in features, and observations made of them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from intercept.features import Feature, resolve
from intercept.inputs import InputError
from intercept.signatures import signature_on, verify_on
from intercept.stick.probe import probe_states
from intercept.stick.task import JOINTS

Observation = str | Feature | Sequence[str | Feature]


def _arm_link(index: int) -> Callable:
    return lambda state: state.links[:, index]


_FUNCTIONS: dict[str, Callable] = {
    "joints": lambda state: state.joint_angles,
    "links": lambda state: state.links,
    "joint_velocities": lambda state: state.joint_velocities,
    "sin_cos": lambda state: np.hstack(
        [wave(state.joint_angles, dtype=np.float32) for wave in (np.sin, np.cos)]
    ),
    "tip": lambda state: state.links[:, -1],
    "stick": lambda state: state.links[:, JOINTS:],
    **{f"link{index + 1}": _arm_link(index) for index in range(JOINTS)},
    "relative_links": lambda state: state.links - state.projectile[:, None],
    "projectile": lambda state: state.projectile,
    "hit": lambda state: state.hit,
}
BUILT_IN = {name: Feature(name, function, built_in=True) for name, function in _FUNCTIONS.items()}
ALWAYS_OBSERVED = (BUILT_IN["projectile"], BUILT_IN["hit"])
BOTH = "joints+links"
MAX_FEATURES = 16


def robot_features(observation: Observation) -> tuple[Feature, ...]:
    """The features that "Both", "joints+my.py:reach" or ["joints", my_feature] names."""
    features = resolve(observation, BUILT_IN, {"both": BOTH.split("+")}, "observation")
    if not 0 < len(features) <= MAX_FEATURES:
        raise InputError(f"an observation takes 1 to {MAX_FEATURES} features")
    if always := [feature.name for feature in features if feature in ALWAYS_OBSERVED]:
        raise InputError(f"{always[0]!r} ends every frame already: leave it out")
    return features


def observation_name(features: Sequence[Feature]) -> str:
    name = "+".join(feature.name for feature in features)
    return "both" if name == BOTH else name


def signature(feature: Feature) -> str:
    """The feature's identity, for `same_signature`. It refuses one that is faulty."""
    return signature_on(feature, probe_states())


def verify(
    features: Sequence[Feature], signatures: Mapping[str, str], in_worker: bool = False
) -> None:
    """Refuses a feature whose values are not those of the signature under its name."""
    verify_on(features, signatures, probe_states(), in_worker)


def widths(features: Sequence[Feature]) -> dict[str, int]:
    """How many numbers each feature adds to a frame, with those that end every frame."""
    states = probe_states()
    starts = states._make(field[:2] for field in states)
    return {f.name: f.rows(starts, 2).shape[1] for f in (*features, *ALWAYS_OBSERVED)}
