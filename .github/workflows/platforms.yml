# The quick tests and the demo on each platform of docs/guides/install.md. No window is opened.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  try:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-latest, python: "3.12"}
          - {os: windows-latest, python: "3.11"}
          - {os: macos-latest, python: "3.11"}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      COCOG_DEVICE: cpu
    steps:
      - name: Keep the stored formats' bytes
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - name: Install
        run: uv pip install --torch-backend=cpu -e '.[dev]'
      - name: Quick tests
        # With CI set, a test fails if it lacks something, such as a screen.
        run: CI='' pytest -m 'not slow' -n 2 --dist loadfile
      - name: Demo
        if: ${{ !cancelled() }}
        run: cocog demo demo-study
