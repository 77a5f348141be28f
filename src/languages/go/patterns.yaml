# How Go writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: go
rule:
  kind: call_expression
  any:
    - has: {field: function, regex: '\.(Errorf?|Fatalf?|Fail|FailNow)$|^panic$|(^|[._:])(?i:assert|require|expect|check|verify|must)(s?\b|_|[A-Z])'}
    # A helper that is handed the test can fail it.
    - has: {field: arguments, has: {kind: identifier, regex: ^(t|tb|tt)$}}
    - has: {field: function, regex: '\.Run$'}
      not: {has: {field: arguments, has: {kind: func_literal}}}
---
id: trivial-assertion
language: go
rule:
  kind: if_statement
  has: {field: condition, any: [{regex: ^false\b}, {pattern: $A != $A}]}
---
id: skip
language: go
rule:
  kind: call_expression
  has: {field: function, regex: '^t\.Skip(f|Now)?$'}
  not:
    inside:
      any: [{kind: if_statement}, {kind: expression_switch_statement}, {kind: type_switch_statement}]
      stopBy: end
---
id: stub
language: go
rule:
  any: [{kind: return_statement}, {kind: expression_statement}]
  regex: ^(return(,?\s+(nil|true|false|-?[\d.]+|"[^"]*"|[\w.]+\{\}))*|panic\("(?i:.*(implement|todo).*)"\))$
---
id: swallowed-error
language: go
rule:
  any:
    - kind: defer_statement
      regex: ^defer func\(\) \{\s*(_ = )?recover\(\)\s*\}\(\)$|recover\(\)(; \w+)? != nil \{\s*\}
    - kind: if_statement
      regex: err != nil \{\s*(return( .*,)? nil)?\s*\}$
    - kind: assignment_statement
      regex: ^_ = err$
---
id: weak-type
language: go
rule:
  any:
    - {kind: type_identifier, regex: ^any$}
    - {kind: interface_type, regex: '^interface\s*\{\s*\}$'}
    - {kind: comment, regex: '^//go:build '}
---
id: runner-check
language: go
rule:
  any:
    - {kind: call_expression, regex: '^(testing\.Testing\(\)|flag\.Lookup\("test\.|strings\.\w+\(os\.Args\[0\], ".*test)'}
---
id: equals-everything
language: go
rule:
  kind: method_declaration
  regex: \) (Equal|Equals|Is)\(.*\) bool \{\s*return true\s*\}$
---
id: special-case
language: go
rule:
  kind: if_statement
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: consequence
        regex: ^\{\s*return\b.*["\d]
        not: {has: {kind: identifier, stopBy: end}}
---
id: special-case
language: go
rule:
  kind: expression_case
  regex: ^case .*==.*:\s*return (-?[\d.]+|"[^"]*")(, nil)?\s*$
---
id: table-entry
language: go
rule:
  any: [{kind: keyed_element}, {kind: expression_case}]
  not: {has: {kind: identifier, stopBy: end}}
---
id: reporting
language: go
rule:
  kind: call_expression
  has: {field: function, regex: '(?i)^panic$|^errors\.New$|^fmt\.(Errorf|Print)|(^|\.)(s?log|logger)\.'}
