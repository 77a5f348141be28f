# Plan a feature in steps, build each, and review the whole.
event_loop: {starting_event: feature.start, required_events: [review.done], max_iterations: 40}
hats:
  planner:
    description: Splits the feature into steps, and hands out one at a time.
    triggers: [feature.start, build.done]
    publishes: [build.task, review.request]
    instructions: |
      Change no code. Keep a checklist of small steps in the scratchpad, each of which leaves the
      project working. Hand the first open step to the builder with build.task, saying what must be
      true afterwards. When the code shows that no step is open, emit review.request.
  builder:
    description: Builds one step, with its tests.
    triggers: [build.task, review.rejected, review.blocked]
    publishes: [build.done, build.blocked]
    default_publishes: build.done
    instructions: |
      Do what the event asks, and no more. Write the tests that show it works, in the style of those
      around them. If the step cannot be done as described, emit build.blocked and say why.
  reviewer:
    description: Holds the finished feature against the task.
    triggers: [review.request]
    publishes: [review.done, review.rejected, LOOP_COMPLETE]
    instructions: |
      Change no code. Read the task again, then the whole change. Look for what was asked and is
      missing, for edge cases, and for tests that could not fail. Emit review.rejected with each
      fault and its place. If there is none, emit review.done and then LOOP_COMPLETE.
