"""The networks: their design, training, weights and use. Only this package imports torch."""
