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
  - Guides:
      - guides/whole-table.md
      - guides/few-labels.md
      - guides/rare-cases.md
      - guides/measurements.md
      - guides/texts.md
      - guides/team.md
      - guides/tree.md
  - Reference:
      - A labelling job:
          - reference/projects.md
          - reference/batches.md
          - reference/tags.md
          - reference/hints.md
          - reference/goals.md
          - reference/costs.md
          - reference/page.md
          - reference/page-api.md
          - reference/audits.md
          - reference/answers.md
          - reference/stopping.md
          - reference/review.md
      - Tables:
          - reference/files.md
          - reference/databases.md
          - reference/columns.md
          - reference/text.md
          - reference/sparse.md
          - reference/large.md
      - Active learning in Python:
          - reference/learner.md
          - reference/strategies.md
          - reference/predictors.md
          - reference/simulation.md
          - reference/integrations.md
      - Trees:
          - reference/models.md
          - reference/trees.md
          - reference/forests.md
          - reference/boosting.md
      - reference/python.md
      - reference/formats.md
      - reference/compiling.md
  - Evidence:
      - evidence/benchmarks.md
      - evidence/study.md
      - evidence/speed.md
      - evidence/trust.md
      - evidence/sources.md
  - code.md
