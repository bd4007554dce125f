# Save as .github/workflows/evalloop.yml. It needs no server.
#
# Your repository supplies:
#   evals/run            your evaluation, which writes its results to the path given, in any format that evalctl reads
#   evals/baseline.json  accepted results: `evalctl import results.json > evals/baseline.json`
#   evals/history/       optional: earlier runs of that baseline, from which the gate estimates flakiness
#   evals/gate.yaml      the policy
# and the variable EVALLOOP_REPOSITORY, the URL from which to clone Evalloop.
name: evalloop
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: { go-version: "1.27", cache: false }

      - name: Install evalctl
        env:
          EVALLOOP_REPOSITORY: ${{ vars.EVALLOOP_REPOSITORY }}
        run: |
          git clone --depth 1 "$EVALLOOP_REPOSITORY" "$RUNNER_TEMP/evalloop"
          CGO_ENABLED=0 go install -C "$RUNNER_TEMP/evalloop" ./cmd/evalctl

      - name: Evaluate
        run: evals/run results.json

      - name: Gate
        run: >
          evalctl gate evals/baseline.json results.json --policy evals/gate.yaml --history 'evals/history/*'
          --report markdown=gate.md

      - name: Report
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        # A pull request from a fork has no permission to comment, but still gets the job summary.
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file gate.md --edit-last --create-if-none
