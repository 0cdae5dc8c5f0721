name: Refresh the models.dev snapshot

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write
  issues: write # to create the label

concurrency:
  group: models-dev

defaults:
  run:
    shell: bash

jobs:
  refresh:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      BRANCH: chore/models-dev-refresh
      HAS_PR_TOKEN: ${{ secrets.MODELS_DEV_PR_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"

      - name: Renew the snapshot
        id: renew
        run: |
          python -m pip install --quiet --editable .
          curl --fail --silent --show-error --location --retry 3 \
            --output "$RUNNER_TEMP/api.json" https://models.dev/api.json
          python -m ama.adapters.catalog.maintain "$RUNNER_TEMP/api.json" > "$RUNNER_TEMP/full.md"
          # A pull request's description holds 65,536 characters.
          head -c 60000 "$RUNNER_TEMP/full.md" > "$RUNNER_TEMP/summary.md"
          git diff --quiet -- adapters/catalog/data || echo changed=true >> "$GITHUB_OUTPUT"

      # A pull request that the default token opens starts no workflow, so check it here.
      - name: Run the checks
        if: steps.renew.outputs.changed && env.HAS_PR_TOKEN != 'true'
        run: |
          if .ci/run; then result=passed; else result=FAILED; fi
          sed -i "1i The checks in .ci/run $result on this snapshot.\n" "$RUNNER_TEMP/summary.md"

      - name: Open or update the pull request
        if: steps.renew.outputs.changed
        env:
          GH_TOKEN: ${{ secrets.MODELS_DEV_PR_TOKEN || github.token }}
        run: |
          title="Refresh the models.dev snapshot"
          summary="$RUNNER_TEMP/summary.md"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "$BRANCH"
          git commit --message "$title" -- adapters/catalog/data
          gh auth setup-git
          git push --force origin "$BRANCH"
          if [ "$(gh pr list --head "$BRANCH" --json number --jq length)" = 0 ]; then
            gh pr create --head "$BRANCH" --title "$title" --body-file "$summary"
          else
            gh pr edit "$BRANCH" --body-file "$summary"
          fi
          if grep --quiet '^\*\*needs-review' "$summary"; then
            gh label create needs-review --force
            gh pr edit "$BRANCH" --add-label needs-review
          fi

  # It runs other projects' newest code, so it gets no token that can write.
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Compare with litellm and genai-prices
        run: make --silent prices >> "$GITHUB_STEP_SUMMARY"
