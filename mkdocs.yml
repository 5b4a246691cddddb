site_name: queryforest
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Tutorial: tutorial.md
  - A labelling job:
      - projects.md
      - batches.md
      - hints.md
      - goals.md
      - page.md
      - audits.md
      - answers.md
      - stopping.md
      - review.md
      - report.md
  - Tables:
      - files.md
      - columns.md
      - text.md
      - sparse.md
      - large.md
      - dask.md
  - Active learning in Python:
      - learner.md
      - strategies.md
      - study.md
      - predictors.md
      - simulation.md
      - integrations.md
  - Trees:
      - guide.md
      - Estimators and model files: models.md
      - forests.md
      - boosting.md
  - Look-up:
      - reference.md
      - formats.md
      - benchmarks.md
      - sources.md
      - code.md
