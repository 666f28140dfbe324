"""The stages of the colour and structure method (docs/crcfv.md)."""
