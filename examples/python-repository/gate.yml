# Copy this to .github/workflows/, and name your own files after --subject.
name: Gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # This checks out the merge of the pull request, so HEAD^ is the branch that it merges into.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The version that built lastbit's wheel.
          python-version: "3.11"
          cache: pip
      # It lists what the kernels import, and the path or address of lastbit's wheel.
      - run: pip install -r requirements.txt
      # Add --accuracy-only if the runner is too noisy to compare times.
      - run: lastbit gate HEAD^ HEAD --subject kernels.py --markdown gate.md --junit gate.xml ${ACCEPT:+"$ACCEPT"}
        env:
          # This label lets a pull request remove a kernel, or change what it is held to.
          ACCEPT: ${{ contains(github.event.pull_request.labels.*.name, 'accept-kernel-changes') && '--accept-changes' || '' }}
      - run: cat gate.md >>"$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: |
            gate.md
            gate.xml
