# `make manual` builds docs/ into site/manual. A broken link or anchor fails the build.
site_name: signal-task
site_dir: site/manual
use_directory_urls: false  # so that the pages also open from a disk
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_source: false, members_order: source}
hooks: [docs/hooks.py]
exclude_docs: hooks.py
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Start: index.md
  - Guides:
      - model.md
      - lab.md
      - positions.md
      - mixers.md
      - compare.md
      - gpu.md
      - chomsky.md
      - machines.md
      - arithmetic.md
      - proof.md
      - explain.md
      - findings.md
  - Reference:
      - glossary.md
      - commands.md
      - tasks.md
      - files.md
      - runs.md
      - pages.md
      - library.md
      - extending.md
      - prover.md
      - certificate.md
      - performance.md
      - code.md
      - api.md
      - results.md
      - changelog.md
