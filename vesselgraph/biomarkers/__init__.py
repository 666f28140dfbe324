"""From a graph to numbers (docs/biomarkers.md)."""

from vesselgraph.biomarkers.element_tables import junction_table, segment_table, vessel_table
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
    "junction_table",
    "knudtson",
    "measure",
    "parr_hubbard",
    "segment_table",
    "vessel_table",
]
