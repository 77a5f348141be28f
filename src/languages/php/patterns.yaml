# How PHP writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: php
rule:
  any:
    - any: [{kind: member_call_expression}, {kind: scoped_call_expression}]
      has: {field: name, regex: '^(assert|expect([^N]|$)|fail$|should|verify|check)'}
    - kind: function_call_expression
      has: {field: function, regex: '(?i)assert|expect'}
---
id: trivial-assertion
language: php
rule:
  any: [{kind: member_call_expression}, {kind: scoped_call_expression}]
  regex: (?i)(assertTrue\(true|assertFalse\(false|assertNull\(null|assert(Same|Equals)\((1, 1|true, true))[,)]
---
id: skip
language: php
rule:
  any: [{kind: member_call_expression}, {kind: scoped_call_expression}]
  has: {field: name, regex: ^markTest(Skipped|Incomplete)$}
  not:
    inside:
      any: [{kind: if_statement}, {kind: switch_statement}, {kind: catch_clause}, {kind: binary_expression}]
      stopBy: end
---
id: stub
language: php
rule:
  any: [{kind: return_statement}, {kind: expression_statement}]
  regex: ^(return\s*(null|true|false|-?[\d.]+|"[^"$]*"|'[^']*'|\[\])?|throw new .*(?i:implement|todo).*);$
---
id: swallowed-error
language: php
rule:
  kind: catch_clause
  regex: ^catch\s*\(\\?(Throwable|Exception|Error)( \$\w+)?\)\s*\{\s*(//.*\s*)?(return[^;]*;)?\s*\}$
---
id: weak-type
language: php
rule:
  kind: primitive_type
  regex: ^mixed$
---
id: runner-check
language: php
rule:
  kind: function_call_expression
  regex: (?i)^\\?(defined|class_exists|getenv|str_contains|strpos)\(.*phpunit
---
id: special-case
language: php
rule:
  kind: if_statement
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: body
        regex: ^\{?\s*return\b.*["'\d]
        not: {has: {kind: name, stopBy: end}}
---
id: table-entry
language: php
rule:
  any: [{kind: array_element_initializer}, {kind: match_conditional_expression}, {kind: case_statement}]
  not: {has: {kind: name, stopBy: end}}
