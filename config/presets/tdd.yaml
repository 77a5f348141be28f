# Red, green, tidy: one behaviour at a time.
ralph: {mutation: true}
event_loop: {starting_event: tdd.start, required_events: [test.written, build.done], max_iterations: 60}
hats:
  specifier:
    description: Writes the next failing test, or finds that none is needed.
    triggers: [tdd.start, tidy.passed]
    publishes: [test.written, LOOP_COMPLETE]
    instructions: |
      Find the simplest behaviour that the task asks for and no test shows. Write one test for it,
      see it fail for the right reason, and leave it failing. Emit test.written with its name. When
      every behaviour has a test, emit LOOP_COMPLETE instead.
  implementer:
    description: Makes that test pass.
    triggers: [test.written]
    publishes: [build.done, build.blocked]
    default_publishes: build.done
    instructions: |
      Write the least source that makes the new test pass honestly. Change no test.
  tidier:
    description: Improves the design while the tests stay green.
    triggers: [build.done]
    publishes: [tidy.passed]
    default_publishes: tidy.passed
    instructions: |
      Remove repetition and mend names in what was just written. Add no behaviour. Changing nothing
      is fine.
