# Rules for JavaScript are run on TypeScript too.
id: py-breakpoint
language: python
severity: warning
message: A debugger stops here
note: Remove the call.
rule:
  kind: call
  regex: '^(breakpoint|i?pdb\.set_trace)\(\)$'
---
id: js-debugger
language: javascript
severity: warning
message: A debugger stops here
note: Remove the statement.
rule:
  kind: debugger_statement
---
id: go-empty-error-check
language: go
severity: warning
message: An error is noticed and then dropped
note: Return it, or handle it.
rule:
  kind: if_statement
  regex: '\berr != nil \{\s*\}$'
---
id: rs-leftover
language: rust
severity: warning
message: A placeholder or a debugging aid is still in the code
note: Finish the code, or remove the macro.
rule:
  kind: macro_invocation
  has: {field: macro, regex: '^(dbg|todo)$'}
