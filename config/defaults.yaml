# The value of every key that a project's ralph.yaml leaves out.
ralph:
  # False silences the hooks.
  enabled: true
  # Files to leave out of checks, coverage and fixes, as in .gitignore.
  exclude: []
  # Whether loops and hooks keep language servers warm in a background process.
  daemon: true
  # How long any one checker, test runner or command may run.
  timeout_seconds: 1800

  lsp:
    # How long a language server may sit idle without answering.
    timeout_seconds: 30
    # Where the project names no checker, try the next when one does not work.
    graceful_degradation: true

  ast_grep:
    enabled: true
    # The built-in rules, which only ever warn.
    security_scan: true
    quality_scan: true

  loop:
    # Rounds of guidance before the loop stops short. 0 means no limit.
    max_iterations: 10
    auto_fix: false
    completion:
      zero_errors: true
      zero_warnings: false
      tests_pass: true
      # 0 turns the gate off; --include-coverage then asks for 85.
      coverage_threshold: 0

  # For a loop that starts its own agent.
  agent:
    turn_seconds: 3600
    # The first wait after a rate limit. Each further one is twice as long.
    backoff_seconds: 30

  hooks:
    post_tool_lsp:
      enabled: true
      trigger_on: [Write, Edit]
      severity_threshold: error
    stop_loop_controller:
      enabled: true
      check_completion: true

event_loop:
  max_runtime_seconds: 14400
  max_consecutive_failures: 5
