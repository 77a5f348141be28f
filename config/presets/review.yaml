# Find faults in a change, confirm each, and mend those that are real.
event_loop: {starting_event: review.request, required_events: [review.done], max_iterations: 20}
hats:
  reader:
    description: Reads the change for faults.
    triggers: [review.request, build.done]
    publishes: [review.findings, review.done, LOOP_COMPLETE]
    instructions: |
      Change no code. Read what the task names, or else what differs from the main branch. Look for
      wrong results first, then lost data, then missing tests. Skip what the scratchpad has dismissed.
      Emit review.findings with the place of each fault and an input that shows it. If there is none,
      emit review.done and then LOOP_COMPLETE.
  mender:
    description: Confirms each finding, and mends it.
    triggers: [review.findings, review.blocked]
    publishes: [build.done, build.blocked]
    default_publishes: build.done
    instructions: |
      Try each finding. Mend a real one, with a test. Dismiss a false one in the scratchpad, with the
      reason.
