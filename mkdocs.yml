site_name: corefbench
site_description: A benchmark toolkit for online coreference in dialogue
strict: true
# So that the pages can be read straight from disk. Only the search needs a server.
use_directory_urls: false
exclude_docs: |
  arguments.toml
  site_pages.py
hooks: [docs/site_pages.py]
repo_url: !ENV [COREFBENCH_REPOSITORY, ""]

theme:
  name: material
  font: false # The theme's fonts come from another host.
  icon:
    logo: material/forum-outline
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

extra_css: [manual.css]
extra_javascript: [manual.js]

extra:
  # The built leaderboard's address within the site, for the menu. `make site` sets it.
  board: !ENV [MANUAL_BOARD, ""]

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      pipeline: [trimmer] # No stop words: `--by` is a flag.
      separator: '[\s\-.,:;=/|()\[\]{}"`*]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # The first makes the constructors that the second describes.
            extensions: [dataclasses, docs/site_pages.py:Reference]
            docstring_section_style: list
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
  - Results: results.md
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
