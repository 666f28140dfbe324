"""Torch losses for your own training loop (docs/losses.md). Using them imports torch."""

from vesselgraph.network.criteria import bce3, soft_cldice, tree_bce, tree_weights

__all__ = ["bce3", "soft_cldice", "tree_bce", "tree_weights"]
