- id: moai-loop
  name: moai-loop check
  description: Measure the project, and refuse the commit unless every gate passes.
  entry: moai-loop check
  language: rust
  pass_filenames: false
  always_run: true
  require_serial: true
- id: moai-loop-system
  name: moai-loop check
  description: The same, with the moai-loop that is on PATH.
  entry: moai-loop check
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
