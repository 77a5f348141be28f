# How Rust writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: rust
rule:
  any:
    - kind: try_expression
    # Any macro of the project's own may assert.
    - kind: macro_invocation
      not: {has: {field: macro, regex: '^(e?print(ln)?|dbg|vec|format)$'}}
    - kind: call_expression
      has: {field: function, regex: '(^|[._:])(?i:assert|expect|check|verify)(s?\b|_|[A-Z])|unwrap(_err)?$|compile_fail|::<'}
    # A written type makes a test of what compiles.
    - kind: let_declaration
      regex: '^let _\w*: '
    - kind: function_item
      inside: {kind: block}
---
id: trivial-assertion
language: rust
rule:
  any:
    - {kind: macro_invocation, regex: '^assert!\(true\b'}
    - pattern: assert_eq!($A, $A)
    - {kind: if_expression, has: {field: condition, regex: ^false$}}
# Two calls need not give the same value.
constraints: {A: {not: {regex: '\('}}}
---
id: skip
language: rust
rule:
  kind: attribute_item
  regex: ^#\[ignore\b
---
id: stub
language: rust
rule:
  inside: {kind: block}
  any: [{kind: expression_statement}, {kind: macro_invocation}, {kind: call_expression}, {kind: identifier},
        {kind: integer_literal}, {kind: float_literal}, {kind: string_literal}, {kind: boolean_literal}]
  regex: ^(return\b ?)?((todo|unimplemented)!.*|None|true|false|[\d.]+|"[^"]*"(\.\w+\(\))?|Ok\(\(\)\)|\w+::(new|default)\(\))?;?$
---
id: swallowed-error
language: rust
rule:
  any:
    - {kind: let_declaration, regex: '^let _ = .*catch_unwind'}
    - {kind: expression_statement, regex: '\)\.ok\(\);$'}
    - {kind: match_arm, regex: '^Err\(_\w*\) => (\{\s*\}|\(\)|Ok\(\(\)\)),?$'}
---
id: weak-type
language: rust
rule:
  any:
    - {kind: call_expression, has: {field: function, regex: '\btransmute'}}
    - {kind: attribute_item, regex: '^#\[cfg\(', not: {regex: '^#\[cfg\(test\)'}}
---
id: unchecked-code
language: rust
rule:
  any: [{kind: attribute_item}, {kind: inner_attribute_item}]
  regex: ^#!?\[cfg\((any\(\)|false|FALSE|not\(clippy\))\)
---
id: runner-check
language: rust
rule:
  any:
    - {kind: macro_invocation, regex: '^cfg!\((not\()?test\b'}
    - {kind: attribute_item, regex: '^#\[cfg\(not\(test\)\)'}
    - {kind: string_literal, regex: '^"(NEXTEST\w*|RUST_TEST_\w+)"$'}
    - {kind: macro_definition, has: {field: name, regex: '^(assert(_eq|_ne)?|panic)$'}}
    - kind: call_expression
      regex: current_exe|thread::current|env::args|Backtrace
      has: {field: arguments, regex: '"\S*(test|deps)\S*"'}
---
id: equals-everything
language: rust
rule:
  kind: function_item
  regex: ^fn (eq\(.*\{\s*true|ne\(.*\{\s*false)\s*\}$
---
id: special-case
language: rust
rule:
  kind: if_expression
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: consequence
        regex: '["\d]'
        not: {has: {kind: identifier, stopBy: end, not: {regex: '^([A-Z]|from$|vec$)'}}}
---
id: special-case
language: rust
rule:
  kind: match_arm
  regex: '^.* if .*==.* => (return )?(\w+\()?(-?[\d.]+|"[^"]*")'
---
id: table-entry
language: rust
rule:
  kind: match_arm
  not: {has: {kind: identifier, stopBy: end, not: {regex: '^(Some|Ok)$'}}}
---
id: reporting
language: rust
rule:
  kind: macro_invocation
