# Add to .gitlab-ci.yml. A merge request is gated against the default branch's newest results in the
# registry, from whose earlier versions the gate estimates flakiness.
#
# Your repository supplies:
#   evals/run        your evaluation, which writes its results to the path given, in any format that evalctl reads
#   evals/gate.yaml  the policy
# and the CI/CD variables EVALLOOP_REGISTRY, and EVALLOOP_REPOSITORY, the URL from which to clone Evalloop.
.evalloop:
  image: golang:1.27
  variables:
    SOURCE: my-eval
  before_script:
    - git clone --depth 1 "$EVALLOOP_REPOSITORY" /tmp/evalloop
    - CGO_ENABLED=0 go install -C /tmp/evalloop ./cmd/evalctl

evalloop-gate:
  extends: .evalloop
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - evals/run results.json
    - evalctl gate "$SOURCE" results.json --policy evals/gate.yaml --report junit=gate.xml --report markdown=gate.md
  artifacts:
    when: always
    paths: [gate.md]
    reports:
      junit: gate.xml

# Until this job has run once there is no baseline, and the gate exits 2.
evalloop-baseline:
  extends: .evalloop
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - evals/run results.json
    - evalctl push --source "$SOURCE" results.json
