"""What the docs of release 0.1.0 show stays where they show it. Take no name from this list."""

from importlib import import_module

import pytest

RELEASED = {
    "": """Disc VesselGraph VesselGraphError VesselMaps analyze analyze_cohort biomarkers compare
        evaluate from_masks from_networkx from_skan labelling load measure metrics predict_maps
        read_image read_labels read_maps tracing train""",
    ".biomarkers": """avr_vessels data_dictionary junction_table knudtson parr_hubbard segment_table
        vessel_table""",
    ".graph.editing": "contract_segments dissolve_nodes rescale select_segments split_segments",
    ".graph.graphml": "write_graphml",
    ".graph.swc": "write_swc",
    ".imaging.creases": "creaseness find_creases",
    ".imaging.disc": """brightest_cluster canny_edges find_disc fuzzy_hough remove_disc
        vessel_convergence""",
    ".imaging.enhance": """erase_scale_bar hysteresis line_strength relative_brightness
        remove_small_pieces segment_vessels top_hat vesselness""",
    ".imaging.images": "read_image",
    ".labelling": """apply_companion_rule apply_connectivity cluster_points correct_maps
        density_peaks find_focus_points gibs_features graph_density_peaks infer_classes label_zone
        marginal_log_odds propagate_labels rotary_cut solve_flow spread_labels vessel_profiles
        vote_segments""",
    ".labelling.contrast": "contrast_features",
    ".labelling.flow": "solve_flow",
    ".labelling.links": "propagate_softly",
    ".labelling.profiles": "cluster_points gibs_features vessel_profiles",
    ".metrics": """agreement areas_under_curves av_accuracy betti_errors biomarker_agreement
        calibration_error centreline_accuracy cldice continuation_accuracy intervals junction_f1
        label_changes overlap path_scores pixel_scores pool topo topology_scores tree_errors""",
    ".network.recipe": "Recipe",
    ".plot.avr": "plot_avr",
    ".plot.difference": "plot_difference",
    ".plot.focus": "plot_focus_points",
    ".plot.overlay": "render_overlay",
    ".plot.peaks": "plot_decision_graph",
    ".tracing": "find_continuations repair_junctions thin trace_centrelines",
    ".tracing.calibre": "measure_widths",
    ".tracing.faint": "drop_faint_segments",
    ".tracing.snakes": "fit_snakes",
}


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_import(path):
    module = import_module(f"vesselgraph{path}")
    assert [name for name in RELEASED[path].split() if not hasattr(module, name)] == []
