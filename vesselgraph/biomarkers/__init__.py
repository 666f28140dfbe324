"""From a graph to numbers (docs/biomarkers.md)."""

from vesselgraph.biomarkers.calculations.formulas import knudtson, parr_hubbard
from vesselgraph.biomarkers.custom import biomarker, custom_biomarkers, set_custom_biomarkers
from vesselgraph.biomarkers.element_tables import junction_table, segment_table, vessel_table
from vesselgraph.biomarkers.regions import REGIONS
from vesselgraph.biomarkers.registry import DEFINITIONS_VERSION, Column, Unmeasurable
from vesselgraph.biomarkers.results import Measurements, data_dictionary, measure
from vesselgraph.biomarkers.selection import AvrVessel, avr_vessels

__all__ = [
    "DEFINITIONS_VERSION",
    "REGIONS",
    "AvrVessel",
    "Column",
    "Measurements",
    "Unmeasurable",
    "avr_vessels",
    "biomarker",
    "custom_biomarkers",
    "data_dictionary",
    "junction_table",
    "knudtson",
    "measure",
    "parr_hubbard",
    "segment_table",
    "set_custom_biomarkers",
    "vessel_table",
]
