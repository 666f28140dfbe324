"""The graph in analysis code: walks, profiles, tables and a correction."""

import skimage.data

import vesselgraph as vg

graph = vg.analyze(skimage.data.retina())
print(graph)

# The path to the disc, from the vein nearest to a place.
segment = graph.nearest(300, 900, "vein")
path = graph.segments.loc[graph.upstream(segment)[::-1]]
print(f"{len(path)} segments, {path.length_px.sum():.0f} px; at the disc: {path.rooted.all()}")

# The superotemporal artery's width against distance.
profile = graph.profile(graph.arcade("artery", "superior")).query("measured")
print(profile.groupby(profile.distance_px // 200 * 200).width_px.median().round(1))

# Widths by generation.
rooted = graph.segments.query("rooted and generation < 6")
print(rooted.pivot_table("width_px", "generation", "label", "median").round(1))

# A correction: call that branch an artery, and drop the short pieces that reach no disc.
edited = graph.relabel(subtree=segment, label="artery")
edited = edited.remove(edited.segments.query("not rooted and length_px < 30").index)
print(f"Segment {segment} is now {edited.ids_from(graph)[segment]}.")
print(f"AVR {vg.measure(graph)['avr']:.3f}, and corrected {vg.measure(edited)['avr']:.3f}")
