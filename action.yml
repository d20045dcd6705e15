name: Gateloop
description: Run the checks on a pull request, and judge it by the rules of its base branch.
branding: {icon: shield, color: green}

inputs:
  base:
    description: The branch to compare with, and to read gateloop.json from.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  fail-on:
    description: The lowest level that blocks (forbidden, required or risk). By default the config decides.
    default: ""
  type:
    description: The kind of change (bugfix, feature or refactor), which sets what counts as proof.
    default: auto
  exam:
    description: Whether an agent writes tests from the task and the base alone, which the change must pass. Its CLI and its key must be in the job.
    default: "false"
  task:
    description: What the change is for, from which the exam is written.
    default: |-
      ${{ github.event.pull_request.title }}

      ${{ github.event.pull_request.body }}
  examiner:
    description: The agent CLI that writes the exam. By default the config decides.
    default: ""
  working-directory:
    description: The folder to judge.
    default: .

outputs:
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.gate.outputs.junit }}
  record:
    description: The path of the record, which `gateloop audit` takes.
    value: ${{ steps.gate.outputs.record }}

# Whatever comes from the event reaches a script through its environment, never through its text.
runs:
  using: composite
  steps:
    - name: Build Gateloop
      shell: bash
      run: |
        mkdir -p "$RUNNER_TEMP/gateloop"
        cd "$GITHUB_ACTION_PATH"
        GOTOOLCHAIN=auto GOWORK=off CGO_ENABLED=1 go build -o "$RUNNER_TEMP/gateloop/gateloop" ./cmd/gateloop

    - name: Fetch the merge base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
      run: |
        for depth in 50 2000 2147483647; do
          git merge-base HEAD "refs/remotes/origin/$BASE" >/dev/null 2>&1 && break
          git fetch --quiet --no-tags --depth="$depth" origin "+refs/heads/$BASE:refs/remotes/origin/$BASE" "$(git rev-parse HEAD)"
        done

    # An approval counts only in the run that its label starts, so a later push needs a new one. The token stays out of the step that runs the checks.
    - name: Ask whether the label is a maintainer's
      id: label
      shell: bash
      env:
        ACTION: ${{ github.event.action }}
        LABEL: ${{ github.event.label.name }}
        SENDER: ${{ github.event.sender.login }}
        TOKEN: ${{ github.token }}
      run: |
        [[ $ACTION == labeled && $LABEL == gateloop-approve:* ]] || exit 0
        # The role Triage may add labels too. GitHub gives it as "read", and Maintain as "write".
        url=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission
        if ! answer=$(curl --silent --show-error --fail --globoff --retry 2 --max-time 30 --header @- "$url" <<<"Authorization: Bearer $TOKEN"); then
          echo "::warning::The label approves nothing, as GitHub did not say whether its sender may write."
        elif [[ $answer =~ \"permission\":[[:space:]]*\"(admin|write)\" ]]; then
          echo "approved=true" >>"$GITHUB_OUTPUT"
        else
          echo "::warning::The label approves nothing, as its sender may not write to this repository."
        fi

    - name: Judge the change
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        TYPE: ${{ inputs.type }}
        EXAM: ${{ inputs.exam }}
        TASK: ${{ inputs.task }}
        EXAMINER: ${{ inputs.examiner }}
        APPROVED: ${{ steps.label.outputs.approved }}
        LABEL: ${{ github.event.label.name }}
        SENDER: ${{ github.event.sender.login }}
      run: |
        out=$RUNNER_TEMP/gateloop
        flags=(--base "refs/remotes/origin/$BASE" --type "$TYPE" --fail-on "$FAIL_ON")
        case $EXAM in
          true | True | TRUE) flags+=(--exam "--task=$TASK" ${EXAMINER:+"--examiner=$EXAMINER"}) ;;
          false | False | FALSE | "") ;;
          *) echo "The input exam must be true or false." >&2 && exit 2 ;;
        esac
        if [[ $APPROVED == true ]]; then
          flags+=(--approve "${LABEL#gateloop-approve:}" --reason "$SENDER added the label")
        fi
        {
          echo "sarif=$out/gateloop.sarif"
          echo "junit=$out/junit.xml"
          echo "record=$(git rev-parse --show-toplevel)/.agent-context"
        } >>"$GITHUB_OUTPUT"
        "$out/gateloop" verify "${flags[@]}" --record ci --annotations --summary "$GITHUB_STEP_SUMMARY" \
          --sarif "$out/gateloop.sarif" --junit "$out/junit.xml"
