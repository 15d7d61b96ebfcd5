## Settings for `pipeline`. All are optional: remove the "# " in front of those that you want to change.
## The values shown are the defaults, apart from `release` and those marked "unset". `pipeline doctor` checks this file.

## These must pass after every turn that changes files, for every ticked task, and before any run succeeds.
## `pipeline init --check "npm test"` adds one.
# checks: []

## `pipeline start NAME` begins a run of one of these. Loading a step's skill starts that step.
# pipelines:
#   default:
#     loop: false              # true: keep the agent working until the run succeeds
#     steps:
#       - { name: validation, skill: validate-requirements }
#       - { name: generation, skill: generate-output }
#       - { name: formatting, skill: format-standardize }
#       - { name: verification, skill: quality-verify }
#   release:
#     steps:
#       - { name: docs, optional: true }
#       - name: test
#         checks:              # the step completes only when these pass
#           - { type: tests_pass, command: cargo test, timeout: 300 }
#       - { name: sign-off, approval: true, needs: [test] }   # a person runs `pipeline approve`, or types /approve
#       - { name: deploy, needs: [sign-off] }

## For `/run-tasks FILE`.
# tasks:
#   checks:                    # unset: the checks above. These take their place when a task is ticked
#     - { type: tests_pass, command: cargo test --lib }

## At any of these limits the run pauses for a person.
# loop:
#   maxIterations: 100         # times that the agent is sent back to work. Unset: 100 more than there are tasks
#   maxStalls: 3               # the same, in a row, with no progress
#   maxAttempts: 5             # failures of one step
#   maxCostUsd: 20             # of one run, estimated at list price. Unset: no limit
#   maxMinutes: 480            # working time of one run. Unset: no limit

## For skills with a `validation` block in their frontmatter.
# skills:
#   validation:
#     enabled: true
#     defaultMaxRetries: 3     # attempts in all
#     requireTestsForCodeGen: false
#     autoFixLint: true        # run a failed lint check's `fix` command
#     blockOnTypeErrors: true  # false: a failed type_check is only a warning

## Where the current run is shown for other tools. Run `pipeline init` again after a change, so that git ignores it.
# stateFile: .claude/pipeline-state.json

## A run with no event for this long is abandoned. A paused run never is.
# expireAfterHours: 24
