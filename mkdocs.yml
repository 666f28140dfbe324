site_name: vesselgraph
theme:
  name: material
  font: false  # so that the pages fetch nothing
nav:
  - index.md
  - inputs.md
  - graph.md
  - Methods: [methods.md, nir.md, crcfv.md]
  - Biomarkers: [biomarkers.md, repeatability.md, stability.md]
  - visits.md
  - metrics.md
  - Cohorts: [cohorts.md, review.md]
  - The network: [training.md, losses.md, model-card.md]
  - Reference: [api.md, reference.md, formats.md, data.md, benchmarks.md]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            filters: ["!^_"]
            show_source: false
            show_root_toc_entry: false
