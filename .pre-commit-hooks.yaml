- id: tfmoved-lint
  name: tfmoved lint
  description: Find the traps of count, for_each and moved.
  entry: tfmoved lint --recursive
  language: rust
  files: \.(tf|tofu)(\.json)?$
  pass_filenames: false
- id: tfmoved-check
  name: tfmoved generate --check
  description: Plan, and fail if moved blocks are missing.
  entry: tfmoved generate --check
  language: rust
  files: \.(tf|tofu|tfvars)(\.json)?$
  pass_filenames: false
  stages: [pre-push]
