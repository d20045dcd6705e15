# GATELOOP_REPOSITORY is a CI variable: the address of the git repository where you keep Gateloop.
# To approve a review finding, a maintainer runs the job again with APPROVE set to its rule, and a REASON.
gate:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - git clone --depth 1 "$GATELOOP_REPOSITORY" /tmp/gateloop
    - go -C /tmp/gateloop install ./cmd/gateloop
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - >
      gateloop verify --base "origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --record ci --junit /tmp/junit.xml
      ${APPROVE:+--approve "$APPROVE" --reason "$GITLAB_USER_LOGIN: $REASON"}
  after_script:
    - cp /tmp/junit.xml gateloop-junit.xml
  artifacts:
    when: always
    paths: [.agent-context/]
    reports:
      junit: gateloop-junit.xml
