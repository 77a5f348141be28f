# Pin today's behaviour with tests, then change the structure in small steps.
event_loop: {starting_event: refactor.start, required_events: [verify.passed], max_iterations: 30}
hats:
  surveyor:
    description: Pins the behaviour that must not change, and plans the steps.
    triggers: [refactor.start]
    publishes: [refactor.step]
    default_publishes: refactor.step
    instructions: |
      Read the code in question and its callers. Where no test would notice a change in its
      behaviour, add one that passes today. List small steps in the scratchpad, and emit
      refactor.step with the first.
  mover:
    description: Makes one structural change.
    triggers: [refactor.step, verify.failed]
    publishes: [build.done, build.blocked]
    default_publishes: build.done
    instructions: |
      Make this one step. Keep every behaviour, and every test's assertions, as they are.
  inspector:
    description: Checks that only the structure changed, and picks the next step.
    triggers: [build.done]
    publishes: [refactor.step, verify.passed, verify.failed, LOOP_COMPLETE]
    instructions: |
      Change no code. If behaviour changed, or dead code was left, emit verify.failed. If steps
      remain, emit refactor.step with the next. Otherwise emit verify.passed and then LOOP_COMPLETE.
