"""The biomarkers, one family a file."""
