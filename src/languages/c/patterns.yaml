# How C and C++ write each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: c
rule:
  any:
    - kind: call_expression
      has: {field: function, regex: '(?i)assert|expect|require|check|verify|fail|^(abort|exit|ok|is)$|test'}
    # A plain program's test tells its result by what it returns or counts.
    - {kind: return_statement, regex: '^return [^0]'}
    - {kind: update_expression, regex: '(?i)fail|error'}
---
id: assertion
language: cpp
rule:
  kind: throw_statement
---
id: trivial-assertion
language: c
rule:
  kind: call_expression
  any:
    - regex: ^(\w*(assert|ASSERT|EXPECT|REQUIRE|CHECK)(_TRUE|_true)?\((true|1)\)|\w+_FALSE\((false|0)\))$
    - all:
        - has: {field: function, regex: '(?i)_eq(ual)?$'}
        - has:
            field: arguments
            all:
              - has: {nthChild: 1, pattern: $A}
              - has: {nthChild: 2, pattern: $A}
---
id: skip
language: c
rule:
  any:
    - {kind: type_identifier, regex: ^DISABLED_}
    - {kind: string_literal, regex: '^"(\[.*)?\[(\.|!hide|!mayfail|!shouldfail)'}
    - kind: call_expression
      has: {field: function, regex: '^(GTEST_SKIP|SKIP|skip|TEST_IGNORE(_MESSAGE)?)$'}
      not:
        inside:
          any: [{kind: if_statement}, {kind: switch_statement}, {kind: preproc_if}, {kind: preproc_ifdef}]
          stopBy: end
---
id: stub
language: c
rule:
  any: [{kind: return_statement}, {kind: expression_statement}]
  regex: ^(return\s*(NULL|nullptr|true|false|-?[\d.]+|"[^"]*"|\{\})?|(std::)?abort\(\));$
---
id: stub
language: cpp
rule:
  kind: throw_statement
  regex: (?i)implement|todo
---
id: swallowed-error
language: cpp
rule:
  kind: catch_clause
  regex: ^catch\s*\(\s*(\.\.\.|(const\s+)?std::exception[^)]*)\)\s*\{\s*(return[^;]*;)?\s*\}$
---
id: unchecked-code
language: c
rule:
  kind: preproc_if
  has: {field: condition, regex: ^(0|false)$}
---
id: runner-check
language: c
rule:
  any:
    - {kind: call_expression, regex: '^(std::)?getenv\("(CTEST_|GTEST_|MESON_TEST_)|UnitTest::GetInstance\(\)$'}
    - any: [{kind: preproc_function_def}, {kind: preproc_call}]
      regex: ^#\s*(define|undef)\s+(assert|(EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE))\b
---
id: equals-everything
language: cpp
rule:
  kind: function_definition
  regex: operator\s*==\s*\([^)]*\w+\s+[&*]?\s*\w+\)[^{]*\{\s*return true;\s*\}$
---
id: special-case
language: c
rule:
  kind: if_statement
  all:
    - has: {field: condition, regex: '==|strcmp'}
    - has:
        field: consequence
        regex: ^\{?\s*return\b.*["\d]
        not: {has: {kind: identifier, stopBy: end}}
---
id: table-entry
language: c
rule:
  kind: case_statement
  not: {has: {kind: identifier, stopBy: end}}
