name: book

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  BOOK_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: bash .ci/run
      - name: Publish the PDF and the student notebooks beside the site
        run: |
          cp _build/latex/book.pdf _build/html/
          .venv/bin/python -m zipfile --create _build/html/student-notebooks.zip _build/course/release
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    needs: check
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  newest-dependencies:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      ATTNLIB_REQUIRE_HUB: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - name: Drop every pin, except that Jupyter Book 2 is a different program
        run: sed -E 's/==.*//; s/^jupyter-book$/jupyter-book<2/' requirements.txt > newest.txt
      - run: make test book REQUIREMENTS=newest.txt
