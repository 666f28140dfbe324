"""Many images: inputs, resuming and tables (docs/cohorts.md)."""
