# How Python writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: python
rule:
  any:
    - kind: assert_statement
    - kind: raise_statement
    - kind: call
      has:
        field: function
        regex: (?i:assert|snapshot|regression)|(^|[._:])(?i:expect|check|verify|validate|raise|warn|deprecated_call|should|must|fail|compare|benchmark|fnmatch)(s?\b|_|[A-Z])
---
id: trivial-assertion
language: python
rule:
  any:
    - kind: assert_statement
      regex: ^assert\s+(True|[1-9]\d*|not False|"[^"]+")\s*(,|$)|\sor\s+True\s*(,|$)
    - pattern: assert $A == $A
    - pattern: assert $A is $A
    - pattern: $TEST.assertEqual($A, $A)
    - pattern: $TEST.assertTrue(True)
    - {kind: for_statement, has: {field: right, regex: '^(\[\]|\(\)|range\(0\))$'}}
    - {kind: if_statement, has: {field: condition, regex: '^(False|0)$'}}
# Two calls need not give the same value.
constraints: {A: {not: {regex: '\('}}}
---
id: skip
language: python
rule:
  any:
    - kind: decorator
      regex: &skip '^(@|pytestmark\s*=\s*\[?)(\w+\.)*(skip(\(|\s*$)|expectedFailure|xfail(\s*$|\(\s*(\)|reason|strict|raises))|skip[iI]f\(\s*(True|1)\b)'
    - kind: assignment
      regex: *skip
    - kind: expression_statement
      regex: ^(pytest\.(skip|xfail)|self\.skipTest)\(
      inside: {kind: block, inside: {kind: function_definition}}
---
id: stub
language: python
rule:
  any: [{kind: pass_statement}, {kind: raise_statement}, {kind: return_statement}, {kind: expression_statement}]
  regex: ^(pass|\.\.\.|raise NotImplemented.*|return(\s+(None|NotImplemented|True|False|-?[\d.]+|"[^"]*"|'[^']*'|\[\]|\{\}|\(\)))?)$
---
id: swallowed-error
language: python
rule:
  any:
    - kind: except_clause
      regex: '^except\s*(\(?\s*(Base)?Exception\b[^:]*|AssertionError[^:]*)?:'
      has:
        kind: block
        regex: ^(#.*\s+)*(pass|\.\.\.|continue|return\s+(True|-?[\d.]+|"[^"]*"|'[^']*'))(\s+#.*)*$
    - kind: with_clause
      regex: suppress\(\s*((Base)?Exception|AssertionError)\b
---
id: weak-type
language: python
rule:
  any:
    - kind: call
      has: {field: function, regex: '^(\w+\.)?cast$'}
    - kind: identifier
      regex: ^Any$
      not:
        inside:
          any: [{kind: import_from_statement}, {kind: typed_parameter, regex: '^\*'}]
          stopBy: end
---
id: unchecked-code
language: python
rule:
  any:
    - kind: call
      regex: ^(\w+\.)?cast\(\s*["']?(\w+\.)?Any\b
    - kind: if_statement
      has: {field: condition, regex: '^not (\w+\.)?TYPE_CHECKING$'}
    - kind: if_statement
      all:
        - has: {field: condition, regex: '^(\w+\.)?TYPE_CHECKING$'}
        - has: {field: consequence, has: {any: [{kind: return_statement}, {kind: raise_statement}]}}
    - kind: else_clause
      inside: {kind: if_statement, has: {field: condition, regex: '^(\w+\.)?TYPE_CHECKING$'}}
      has: {kind: function_definition, stopBy: end}
---
id: annotation
language: python
rule:
  kind: type
  inside:
    any:
      - kind: function_definition
      - {kind: typed_parameter, has: {kind: identifier, pattern: $NAME}}
      - {kind: typed_default_parameter, has: {field: name, pattern: $NAME}}
      - {kind: assignment, has: {field: left, pattern: $NAME}}
---
id: runner-check
language: python
rule:
  any:
    - kind: string
      regex: ^["'](PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|COVERAGE_RUN)["']$
    - any: [{kind: comparison_operator}, {kind: call}]
      regex: ^(["'](_?pytest|unittest)["'] (not )?in .*(modules|argv)|sys\.modules\.get\(["'](_?pytest|unittest)|.*\.(co_name|function)\.startswith\(["']test)
    - any: [{kind: import_statement}, {kind: import_from_statement}]
      regex: ^(import|from) _?pytest\b|^from unittest.mock import .*\bANY\b
    - kind: assignment
      has: {field: left, regex: '\b(unittest|TestCase|pytest)\.\w+$'}
    - any: [{kind: comparison_operator}, {kind: call}]
      regex: argv|_getframe|inspect\.(stack|currentframe)|co_(file)?name|extract_stack
      has: {kind: string_content, regex: '^\S*test\S*$', stopBy: end}
      not: {regex: add_argument|parse_args}
---
id: equals-everything
language: python
rule:
  any: [{kind: function_definition}, {kind: assignment}]
  regex: ^(def __eq__\(.*:\s+(#.*\s+)*return True|def __ne__\(.*:\s+(#.*\s+)*return False|\S*__eq__ = lambda.*:\s*True)\s*(#.*)?$
---
id: equals-everything
language: python
rule:
  kind: function_definition
  regex: ^def __eq__
  has:
    field: body
    regex: return (True|isinstance|\w+ is not None)
    not: {has: {kind: identifier, regex: ^(self|super)$, stopBy: end}}
---
id: special-case
language: python
utils:
  constant:
    not: {has: {kind: identifier, stopBy: end, not: {regex: '^[A-Z]'}}}
    regex: '["''\d]'
rule:
  any:
    - any: [{kind: if_statement}, {kind: elif_clause}]
      all:
        - has: {field: condition, regex: '==| in '}
        - has: {field: consequence, regex: ^return, matches: constant}
    - kind: conditional_expression
      regex: ^(-?[\d.]+|"[^"]*"|'[^']*') if .*(==| in )
---
id: table-entry
language: python
rule:
  any: [{kind: pair}, {kind: case_clause}]
  not: {has: {kind: identifier, stopBy: end}}
---
id: reporting
language: python
rule:
  any:
    - kind: raise_statement
    - kind: assert_statement
    - kind: call
      has: {field: function, regex: '(?i)^print$|(^|[._])(log|logger|logging|warnings)\.'}
