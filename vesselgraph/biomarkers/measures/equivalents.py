"""Central retinal equivalents, CRAE and CRVE, and their ratio, AVR."""

from collections.abc import Callable
from functools import partial

from vesselgraph.biomarkers.calculations.intervals import estimate, sources
from vesselgraph.biomarkers.calculations.protocols import PROTOCOLS, Protocol, read
from vesselgraph.biomarkers.measures.grading import label_confidence
from vesselgraph.biomarkers.registry import Biomarker, Estimate, Group, Unmeasurable
from vesselgraph.biomarkers.survey import Survey, shared
from vesselgraph.graph.codes import ARTERY, VEIN

GROUP = Group("equivalents")

PLAUSIBLE_AVR = (0.35, 1.3)  # beyond this, the labels are mistaken
LEAST_CONFIDENCE = 0.7  # of a method's labels; 0.5 is a guess


@shared
def _equivalent(survey: Survey, protocol: Protocol, label: int) -> float:
    """Its value, unless a method's labels are guesses, or the classes so unlike that they are
    mistaken."""
    if survey.labelled_by_us and (confidence := label_confidence(survey)) < LEAST_CONFIDENCE:
        raise Unmeasurable(f"the labels are too doubtful: their confidence is {confidence:.2f}")
    value = read(survey, protocol, label).value
    try:
        ratio = read(survey, protocol, ARTERY).value / read(survey, protocol, VEIN).value
    except Unmeasurable:
        return value
    if ratio > PLAUSIBLE_AVR[1]:
        raise Unmeasurable(f"a ratio of {ratio:.2f} is not plausible: are the classes swapped?")
    if ratio < PLAUSIBLE_AVR[0] and survey.segmented_by_us:
        raise Unmeasurable(f"a ratio of {ratio:.2f} is not plausible: check the labels")
    return value


def _register(protocol: Protocol) -> None:
    def with_interval(survey: Survey, label: int) -> Estimate:
        value = _equivalent(survey, protocol, label)
        return estimate(value, "equivalent", sources(survey, protocol, label))

    def crae(survey: Survey) -> Estimate:
        return with_interval(survey, ARTERY)

    def crve(survey: Survey) -> Estimate:
        return with_interval(survey, VEIN)

    def avr(survey: Survey) -> Estimate:
        value = _equivalent(survey, protocol, ARTERY) / _equivalent(survey, protocol, VEIN)
        errors = (sources(survey, protocol, label) for label in (ARTERY, VEIN))
        return estimate(value, "ratio", *errors)

    length, suffix, rule = "um" if protocol.hubbard else "px", protocol.suffix, protocol.described
    for function, unit, definition in (
        (avr, "ratio", f"Arteriovenous ratio: crae{suffix} over crve{suffix}."),
        (crae, length, f"Central retinal artery equivalent: {rule.format('arteries')}."),
        (crve, length, f"Central retinal vein equivalent: {rule.format('veins')}."),
    ):
        name = function.__name__ + suffix
        GROUP.append(Biomarker(function, name, unit, definition, GROUP.name))
        if suffix == "" or name == "avr_arcades":
            for end in ("low", "high"):
                text = f"The {end} end of the 95% interval of {name}."
                bound = partial(_interval_end, function, end)
                GROUP.append(Biomarker(bound, f"{name}_{end}", unit, text, GROUP.name))


def _interval_end(function: Callable[[Survey], Estimate], end: str, survey: Survey) -> float:
    return float(getattr(function(survey), end))


for _protocol in PROTOCOLS:
    _register(_protocol)
