site_name: corefbench
site_description: A benchmark toolkit for online coreference in dialogue
strict: true
# So that the pages can be read straight from disk. Only the search needs a server.
use_directory_urls: false
exclude_docs: site_pages.py
hooks: [docs/site_pages.py]

theme:
  name: readthedocs
  highlightjs: false

extra_css: [manual.css]

extra:
  # The built leaderboard's address within the site, for the menu. `make site` sets it.
  board: !ENV [MANUAL_BOARD, ""]

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site_pages.py:FencedExamples]
            heading_level: 2
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - index.md
  - tutorial.md
  - own-conversations.md
  - deployment.md
  - Submitting a system: leaderboard.md
  - Scoring:
      - scoring.md
      - perl-scorer.md
      - corefud-and-ua.md
      - compare.md
      - report.md
  - Systems:
      - systems.md
      - llm.md
      - published-resolvers.md
      - long-runs.md
      - benchmark.md
  - Data:
      - corpora.md
      - assistant-chats.md
      - datasets.md
      - formats.md
      - mudoco-tasks.md
  - Baselines:
      - ready-model.md
      - stream-model.md
      - span-model.md
      - mudoco-baselines.md
      - training.md
  - Python:
      - python-api.md
      - training-loops.md
      - api-reference.md
  - Project:
      - contributing.md
      - development.md
