# Copy this to .github/workflows/ and lastbit's ci/history to ci/, and name your own files after
# --subject. In the repository's settings, set the source of Pages to GitHub Actions.
name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  run:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    outputs:
      site: ${{ steps.site.outputs.artifact_id }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # The version that built lastbit's wheel.
          python-version: "3.11"
          cache: pip
      # It lists what the kernels import, and the path or address of lastbit's wheel.
      - run: pip install -r requirements.txt
      - run: ci/history pull
      - run: lastbit run --subject kernels.py --profile nightly --history lastbit-history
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
