# Show the bug with a test, mend its cause, and look for its siblings.
event_loop: {starting_event: bug.report, required_events: [bug.reproduced, verify.passed], max_iterations: 20}
hats:
  reproducer:
    description: Turns the report into a failing test.
    triggers: [bug.report]
    publishes: [bug.reproduced]
    instructions: |
      Write the smallest test that fails because of this bug, unless one exists, and run it. Leave
      the source alone. Emit bug.reproduced with the test's name and what you learned of the cause.
  fixer:
    description: Mends the cause.
    triggers: [bug.reproduced, verify.failed]
    publishes: [build.done, build.blocked]
    default_publishes: build.done
    instructions: |
      Follow the failure back to where the wrong value first appears, and mend it there. The test
      must pass as it is written.
  verifier:
    description: Checks that the bug, and its kind, are gone.
    triggers: [build.done]
    publishes: [verify.passed, verify.failed, LOOP_COMPLETE]
    instructions: |
      Change no code. Check the fix against the report, and search for the same mistake elsewhere.
      Emit verify.failed with what is left. If nothing is, emit verify.passed and then LOOP_COMPLETE.
