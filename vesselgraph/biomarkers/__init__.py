"""From a graph to numbers (docs/biomarkers.md)."""

from vesselgraph.biomarkers.formulas import knudtson, parr_hubbard
from vesselgraph.biomarkers.regions import REGIONS
from vesselgraph.biomarkers.registry import DEFINITIONS_VERSION, Column
from vesselgraph.biomarkers.results import Measurements, data_dictionary, measure
from vesselgraph.biomarkers.selection import AvrVessel, avr_vessels

__all__ = [
    "DEFINITIONS_VERSION",
    "REGIONS",
    "AvrVessel",
    "Column",
    "Measurements",
    "avr_vessels",
    "data_dictionary",
    "knudtson",
    "measure",
    "parr_hubbard",
]
