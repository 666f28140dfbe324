"""The geometry and statistics that the measures and tables are made from."""
