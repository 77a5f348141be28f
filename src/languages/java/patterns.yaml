# How Java writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: java
rule:
  any:
    - kind: method_invocation
      has: {field: name, regex: '^(assert|expect|verify|check|fail|should|then|andExpect|approve|is[A-Z]\w+To$)'}
    - kind: assert_statement
    - kind: throw_statement
    - {kind: element_value_pair, regex: ^expected}
---
id: trivial-assertion
language: java
rule:
  any:
    - {kind: assert_statement, regex: ^assert true}
    - {kind: method_invocation, regex: '^([\w.]+\.)?(assertTrue\(true|assertFalse\(false|assertNull\(null)[,)]'}
    - pattern: assertEquals($A, $A)
---
id: skip
language: java
rule:
  any:
    - any: [{kind: annotation}, {kind: marker_annotation}]
      regex: ^@([\w.]+\.)?(Disabled|Ignore)\b|enabled\s*=\s*false
    - {kind: method_invocation, regex: '^([\w.]+\.)?(assumeTrue\(false|assumeFalse\(true)'}
---
id: stub
language: java
rule:
  any:
    - {kind: return_statement, regex: '^return\s*(null|true|false|-?[\d.]+[LFDlfd]?|"[^"]*"|\w+\.(of|empty\w*)\(\))?;$'}
    - {kind: throw_statement, regex: 'UnsupportedOperation|(?i:implement|todo)'}
---
id: swallowed-error
language: java
rule:
  kind: catch_clause
  regex: ^catch\s*\((final )?(Throwable|Exception|RuntimeException|AssertionError) \w+\)\s*\{\s*(//.*\s*)?(return[^;]*;)?\s*\}$
---
id: runner-check
language: java
rule:
  kind: string_literal
  regex: (?i)org\.junit|surefire\.|org\.gradle\.test
---
id: equals-everything
language: java
rule:
  kind: method_declaration
  regex: boolean equals\([^)]*\)\s*\{\s*return true;\s*\}$
---
id: special-case
language: java
rule:
  kind: if_statement
  all:
    - has: {field: condition, regex: '==|\.equals\('}
    - has:
        field: consequence
        regex: ^\{?\s*return\b.*["\d]
        not: {has: {kind: identifier, stopBy: end}}
---
id: table-entry
language: java
rule:
  any: [{kind: switch_rule}, {kind: switch_block_statement_group}]
  not: {has: {kind: identifier, stopBy: end}}
