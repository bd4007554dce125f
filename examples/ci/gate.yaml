# Save as evals/gate.yaml. docs/gate.md documents every key.
floors:
  pass_rate: 0.8
critical:
  - refund-*
maxMissingCases: 1%
