# Set MOAI_LOOP_GIT to the address of your copy of moai-loop. The image needs Rust 1.95 and your
# project's own tools.
moai-loop:
  image: rust:1.95
  variables:
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # A merge request shows its findings only if the target branch has a report to compare with.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  before_script:
    - (cd / && cargo install --locked --git "$MOAI_LOOP_GIT" moai-loop)
  script:
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - >-
      moai-loop check ${base:+--since "$base" --integrity}
      --output junit=moai.xml --output gitlab=moai-quality.json --output html=moai.html
  artifacts:
    when: always
    paths: [moai.html]
    reports:
      junit: moai.xml
      codequality: moai-quality.json
