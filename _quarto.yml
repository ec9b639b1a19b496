project:
  type: website
  output-dir: _site
  render:
    - /index.qmd
    - /report/*.qmd
    - /methods/*.qmd
    - /replays/*.ipynb
    - /docs/*.md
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
      - report/decision.qmd
      - report/methodology.qmd
      - report/corpus.qmd
      - report/raw_outputs.qmd
      - report/evaluation.qmd
      - report/phases.qmd
      - report/failures.qmd
      - report/discussion.qmd
      - section: Appendices
        contents:
          - report/judge.qmd
          - report/reproduce.qmd
          - report/references.qmd
      - text: "---"
      # Before each render, these two folders are filled with what there is a record for.
      - section: Further methods
        contents: methods/*.qmd
      - section: Notebooks
        contents: replays/*.ipynb
      - section: Manual
        contents:
          - docs/install.md
          - docs/tutorial.md
          - docs/own-study.md
          - section: How to
            contents:
              - docs/corpus.md
              - docs/files.md
              - docs/conversations.md
              - docs/python.md
              - docs/http.md
              - docs/langflow.md
              - docs/pipeline.md
              - docs/best.md
              - docs/endpoints.md
              - docs/runs.md
              - docs/criteria.md
              - docs/citations.md
              - docs/judges.md
              - docs/judge-model.md
              - docs/review.md
              - docs/report.md
              - docs/diagnose.md
              - docs/compare.md
              - docs/gates.md
              - docs/sweep.md
              - docs/generate.md
              - docs/drift.md
              - docs/robustness.md
              - docs/probe.md
              - docs/scale.md
              - docs/site.md
              - docs/reproduce.md
          - section: Reference
            contents:
              - docs/glossary.md
              - docs/commands.md
              - docs/settings.md
              - docs/metrics.md
              - docs/api.md
              - docs/records.md
              - docs/statistics.md
              - docs/speed.md
              - docs/architecture.md

lang: en-GB
bibliography: report/references.bib

execute:
  freeze: false # a frozen page would not follow the records
  warning: false
  daemon: false

format:
  html:
    theme:
      light: [default, report/theme.scss]
      dark: [default, report/theme.scss, report/theme-dark.scss]
    respect-user-color-scheme: true
    include-after-body: report/keyboard.html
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
