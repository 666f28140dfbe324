"""The graph types, their invariants, trees, files and export."""
