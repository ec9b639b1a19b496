project:
  type: website
  output-dir: _site
  render:
    - /index.qmd
    - /report/*.qmd
    - /replays/*.ipynb
    - /docs/*.md
  pre-render: python report/_before_render.py
  post-render: python report/_after_render.py

website:
  title: RAG Logbook
  favicon: report/favicon.svg
  page-navigation: true
  bread-crumbs: false
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - href: index.qmd
        text: Findings
      - report/methodology.qmd
      - report/corpus.qmd
      - report/raw_outputs.qmd
      - report/evaluation.qmd
      - report/failures.qmd
      - report/diagnosis.qmd
      - report/judge.qmd
      - report/discussion.qmd
      - report/references.qmd
      - section: Notebooks
        contents:
          - replays/corpus.ipynb
          - replays/phase_0.ipynb
          - replays/phase_1.ipynb
          - replays/phase_2.ipynb
          - replays/phase_3.ipynb
          - replays/comparison.ipynb
          - replays/diagnosis.ipynb
      - report/reproduce.qmd
      - section: Manual
        contents: docs/*.md

lang: en-GB
bibliography: report/references.bib

# There is no `freeze`: it would keep a stale page when only a record has changed.
execute:
  warning: false
  daemon: false

format:
  html:
    theme: [default, report/theme.scss]
    toc: true
    toc-depth: 2
    html-math-method: mathml
    html-table-processing: none
    fig-cap-location: bottom
    lightbox: true
    code-overflow: wrap
    grid:
      sidebar-width: 260px
      body-width: 820px
      margin-width: 220px
