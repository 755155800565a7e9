"""A reading of the paper is a list of departures from its text, such as "floored-sigma+trace"."""

from typing import Annotated

from pydantic import BeforeValidator

from intercept.agents.ahc import Rule, Settings
from intercept.fielder.senses import Senses
from intercept.inputs import InputError, choose

AS_PRINTED = "as-printed"
FLAT_SPOT = 0.02
SIGMA_RANGE = 1.0  # m/s² by which a negative value estimate can raise the floored sigma
DEPARTURES = {
    "flipped-sigma": "σ = max(-V, 0)",
    "floored-sigma": f"σ = σ₀ + min(max(-V, 0), {SIGMA_RANGE:g})",
    "trace": "an eligibility trace for the actor",
    "flat-spot": f"{FLAT_SPOT:g} added to the slope of the actor's output",
    "limits": "motion limited to 5 m/s² and 10 m/s",
    "own-acceleration": "derivatives that include the fielder's own acceleration",
    "differences": "derivatives by finite differences",
}
_ALTERNATIVES = {"flipped-sigma", "floored-sigma"}, {"own-acceleration", "differences"}
_DERIVATIVES = {
    "own-acceleration": "analytic with own acceleration",
    "differences": "finite differences",
}


def departures(reading: object) -> list[str]:
    """In the order of `DEPARTURES`, however the reading was spelled."""
    named = {
        choose("departure", part, [AS_PRINTED, *DEPARTURES]) for part in str(reading).split("+")
    }
    for pair in _ALTERNATIVES:
        if pair <= named:
            raise InputError("a reading has {} or {}, not both".format(*sorted(pair)))
    return [name for name in DEPARTURES if name in named]


def reading_name(reading: object) -> str:
    return "+".join(departures(reading)) or AS_PRINTED


Reading = Annotated[str, BeforeValidator(reading_name)]


def describe_reading(reading: str) -> str:
    changes = "; ".join(DEPARTURES[name] for name in departures(reading))
    return f"reading {reading} ({changes or 'no departure from the text'})"


def learning_rule(reading: str, settings: Settings) -> Rule:
    named = departures(reading)
    rule = Rule(settings.actor_rate, settings.critic_rate, settings.discount)
    if "flipped-sigma" in named:
        rule = rule._replace(sigma_sign=-1.0)
    if "floored-sigma" in named:
        rule = rule._replace(
            sigma_sign=-1.0, least_sigma=settings.least_sigma, sigma_range=SIGMA_RANGE
        )
    if "trace" in named:
        rule = rule._replace(trace_decay=settings.trace_decay)
    if "flat-spot" in named:
        rule = rule._replace(flat_spot=FLAT_SPOT)
    return rule


def senses_under(reading: str, senses: Senses) -> Senses:
    """`senses`, with the reading's form of derivative."""
    if senses.derivatives != "analytic":
        raise InputError(f"the reading sets the derivatives: add {' or '.join(_DERIVATIVES)} to it")
    forms = [_DERIVATIVES[name] for name in departures(reading) if name in _DERIVATIVES]
    return senses.replace(derivatives=forms[0]) if forms else senses
