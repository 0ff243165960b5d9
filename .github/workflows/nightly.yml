name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

env:
  CMAKE_ARGS: -DLASTBIT_TARGETS=all
  # In a container, the checkout belongs to another user.
  GIT_CONFIG_COUNT: 1
  GIT_CONFIG_KEY_0: safe.directory
  GIT_CONFIG_VALUE_0: "*"

jobs:
  run:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    permissions:
      contents: write
    outputs:
      site: ${{ steps.site.outputs.artifact_id }}
    steps:
      - uses: actions/checkout@v5
      # For the libraries below, and the emulator of the CUDA kernels.
      - run: ci/setup test
      - run: ci/history pull
      - run: ci/nightly --beside torch --beside jax --beside onnxruntime --beside numpy --beside scipy --beside libm --beside boost
      # A run that failed or was cancelled is kept as well.
      - run: ci/history push
        if: always()
      - uses: actions/upload-pages-artifact@v5
        id: site
        if: ${{ !cancelled() && hashFiles('lastbit-history/report/index.html') != '' }}
        with:
          path: lastbit-history/report

  publish:
    needs: run
    if: ${{ !cancelled() && needs.run.outputs.site != '' }}
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v5
        id: pages

  slow-checks:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v5
      - run: ci/setup test
      - run: ci/test --slow
      - run: ci/check-libm
      - run: ci/check-sanitizers --slow

  cuda:
    runs-on: ubuntu-latest
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    steps:
      - uses: actions/checkout@v5
      - run: ci/setup test
      - run: ci/check-cuda --slow

  aarch64:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v5
      - run: ci/check-aarch64

  install:
    runs-on: ubuntu-latest
    container:
      image: buildpack-deps:bookworm
      # For the mounts of its Debian roots.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - run: ci/setup
      - run: ci/check-install
