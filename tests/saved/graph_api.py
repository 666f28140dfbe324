"""The graph in analysis code: tables, networkx, your own features, and files."""

import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import skimage.data

import vesselgraph as vg

image = skimage.data.retina()
graph = vg.analyze(image)
print(graph)

# The five longest trees.
trees = graph.segments.groupby(["tree", "label"]).length_px.agg(["size", "sum"])
print(trees.nlargest(5, "sum").round())

# How far does the longest tree reach from its start, along the vessels?
tree, label = trees["sum"].idxmax()
flow = nx.DiGraph()
for segment in graph.segments.query("tree == @tree").itertuples():
    flow.add_edge(segment.source, segment.target, weight=segment.length_px)
start = min(flow, key=flow.in_degree)
reach = max(nx.single_source_dijkstra_path_length(flow, start).values())
print(f"The longest tree, of {label} segments, reaches {reach:.0f} px.")

# Attach a feature of your own. It appears in the table, and is saved with the graph.
rows, cols = np.rint(graph.point_coords).astype(int).clip(0, np.subtract(graph.shape, 1)).T
graph = graph.with_data(segments={"green": graph.mean_by_segment(image[rows, cols, 1])})
with tempfile.TemporaryDirectory() as folder:
    graph.save(Path(folder, "eye.vgz"))
    segments = vg.load(Path(folder, "eye.vgz")).segments
print(segments.groupby("label").green.mean().round(1))
