# .ci/run checks this file with actionlint. No GitHub runner has run it yet.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          version: "0.13.15"
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: .pytest_cache/models
          key: models-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('adapters/local/catalog.toml', 'bridges/onnx/pull/**') }}
      # With CI set, a test fails when a program that it needs is absent. These runners lack several, so it must skip.
      - run: CI=false uv run pytest
        shell: bash

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          version: "0.13.15"
      - run: uv run python .ci/platforms.py

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: docker build --tag hobgate .
      - run: docker run --rm hobgate --version
      - run: docker run --rm --entrypoint git hobgate --version
