"""`python -m vesselgraph`."""

from vesselgraph.cli import main

if __name__ == "__main__":
    main()
