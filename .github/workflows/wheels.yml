name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [setup.py, pyproject.toml, MANIFEST.in, crt/simd/lanes.h, .github/workflows/wheels.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - if: runner.os == 'macOS'
        id: openmp
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: openmp
          create-args: --channel conda-forge llvm-openmp=22.1
          init-shell: none
      - if: runner.os == 'macOS'
        run: echo "CRT_OPENMP=${{ steps.openmp.outputs.environment-path }}" >>"$GITHUB_ENV"
      - run: pip install "cibuildwheel>=4.4,<5"
      - run: cibuildwheel
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: scripts/platforms.sh sdist
      - if: github.ref_type == 'tag'
        name: The tag names this version
        run: test -f "build/platforms/sdist/crt_render-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist-source
          path: build/platforms/sdist/*.tar.gz

  tests:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/tests.yml

  release:
    needs: [wheels, sdist, tests]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes --verify-tag
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  # PyPI must first be told to trust this workflow and its `pypi` environment.
  publish:
    needs: release
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
