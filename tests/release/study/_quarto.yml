project:
  type: website
  output-dir: _site
  render:
    - /index.qmd
    - /report/*.qmd
    - /replays/*.ipynb
  pre-render: report/_before_render.py
  post-render: report/_after_render.py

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
      - section: Further methods
        contents:
          - report/decision.qmd
          - report/sweep.qmd
          - report/repeats.qmd
          - report/drift.qmd
          - report/generation.qmd
          - report/robustness.qmd
          - report/probe.qmd
          - report/interference.qmd
      - section: Notebooks
        contents:
          - replays/corpus.ipynb
          - replays/phase_0.ipynb
          - replays/phase_1.ipynb
          - replays/phase_2.ipynb
          - replays/phase_3.ipynb
          - replays/comparison.ipynb
          - replays/diagnosis.ipynb
          - replays/outside.ipynb
          - replays/decision.ipynb
          - replays/sweep.ipynb
          - replays/repeats.ipynb
          - replays/drift.ipynb
          - replays/generate.ipynb
          - replays/robustness.ipynb
          - replays/probe.ipynb
          - replays/interference.ipynb
      - report/reproduce.qmd
      - report/references.qmd

lang: en-GB
bibliography: report/references.bib

# The script before the render throws away what is frozen and runs every page anew, so no page is ever stale.
execute:
  freeze: auto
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
