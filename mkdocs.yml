site_name: lclr-torch
site_description: Exact structured inference as a PyTorch layer, and learning from final labels alone
strict: true
exclude_docs: |
  hooks/
  refresh/
watch: [README.md, CHANGELOG.md, conf, examples, lclr_torch, notebooks]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
extra_css: [style.css]

markdown_extensions:
  - pymdownx.superfences
  - tables
  - toc: {permalink: true, toc_depth: 3}

hooks:
  - docs/hooks/python_api.py
  - docs/hooks/repository.py
  - docs/hooks/maths.py
  - docs/hooks/offline_search.py

plugins:
  - search
  - offline  # so that the built pages open from a folder, with no server
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/hooks/public_members.py]
            filters: public
            heading_level: 3
            members_order: source
            line_length: 100
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/names.md
      - tutorials/layer.md
      - tutorials/weak_labels.md
      - Notebooks:
          - source/notebooks/first_look.ipynb.md
          - source/notebooks/the_method.ipynb.md
          - source/notebooks/constraints.ipynb.md
          - source/notebooks/a_wrong_prediction.ipynb.md
          - source/notebooks/neural_scorer.ipynb.md
  - How-to guides:
      - how-to/install.md
      - how-to/choosing.md
      - The layer:
          - how-to/spaces.md
          - how-to/gallery.md
          - how-to/layer.md
          - how-to/distributions.md
          - how-to/crf.md
      - Your own problem:
          - how-to/tasks.md
          - how-to/labels.md
          - how-to/weak_labels.md
          - how-to/gold.md
          - how-to/extending.md
      - Training and runs:
          - how-to/training.md
          - how-to/learners.md
          - how-to/runs.md
          - how-to/pictures.md
          - how-to/sharing.md
          - how-to/scaling.md
      - Built-in tasks:
          - how-to/names.md
          - how-to/screening.md
          - how-to/sentences.md
          - how-to/claims.md
          - how-to/word_alignment.md
          - how-to/neural.md
  - Reference:
      - reference/glossary.md
      - reference/commands.md
      - reference/config.md
      - reference/files.md
      - reference/corpora.md
      - reference/run_folder.md
      - Python:
          - reference/layer.md
          - reference/spaces.md
          - reference/models.md
          - reference/tasks.md
          - reference/extend.md
      - source/CHANGELOG.md.md
  - The method:
      - method/lclr.md
      - method/solvers.md
      - method/diagrams.md
      - method/rules.md
      - method/transliteration.md
      - method/sentences.md
      - method/claims.md
      - method/word_alignment.md
      - method/architecture.md
      - Results:
          - results/method.md
          - results/names.md
          - results/sentences.md
          - results/claims.md
          - results/word_alignment.md
          - results/weak_labels.md
          - results/gold.md
          - results/paper.md
          - results/speed.md
          - results/approximate.md
