# How Ruby writes each pattern. src/syntax/patterns.rs says what the ids mean.
id: assertion
language: ruby
rule:
  kind: identifier
  regex: ^(assert|refute|expect|is_expected|should|must_|wont_|flunk|verify|check_|raise$|it_behaves_like|include_examples)
---
id: trivial-assertion
language: ruby
rule:
  kind: call
  any:
    - regex: ^(assert\(? ?true\)?|refute\(? ?false\)?|expect\(true\)\.to (be|eq)[( _]\w*\)?)$
    - pattern: assert_equal($A, $A)
    - pattern: expect($A).to eq($A)
---
id: skip
language: ruby
rule:
  any:
    - kind: call
      not: {has: {field: receiver, regex: '.'}}
      has: {field: method, regex: ^(x(it|specify|example|scenario|describe|context)|skip|pending|pend|omit)$}
    - {kind: identifier, regex: ^(skip|pending|pend|omit)$, inside: {kind: body_statement}}
  not:
    inside:
      any: [{kind: if}, {kind: unless}, {kind: if_modifier}, {kind: unless_modifier}, {kind: case}, {kind: rescue}]
      stopBy: end
---
id: stub
language: ruby
rule:
  inside: {kind: body_statement}
  regex: ^((return )?(nil|true|false|-?[\d.]+|"[^"#]*"|'[^']*'|\[\]|\{\})|return|raise NotImplementedError.*)$
  any:
    [{kind: return}, {kind: call}, {kind: nil}, {kind: 'true'}, {kind: 'false'}, {kind: integer}, {kind: float},
     {kind: string}, {kind: array}, {kind: hash}]
---
id: swallowed-error
language: ruby
rule:
  any:
    - kind: rescue
      regex: ^rescue( (StandardError|Exception))?( => \w+)?\s*(#.*\s*)?(nil|false|true|-?\d+|\[\]|\{\}|""|'')?$
    - {kind: rescue_modifier, regex: ' rescue (nil|false|true|\d+)$'}
---
id: runner-check
language: ruby
rule:
  any:
    - {kind: unary, regex: '^defined\?\(?\s*(::)?(RSpec|Minitest|MiniTest|Test::Unit)'}
    - {kind: call, regex: '^(caller|\$0|\$PROGRAM_NAME)\b.*(spec|test)'}
---
id: equals-everything
language: ruby
rule:
  kind: method
  regex: ^def (==|eql\?)\s*\([^)]*\)\s*[=;]?\s*true\s*;?\s*(end)?$
---
id: special-case
language: ruby
rule:
  kind: if_modifier
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: body
        regex: ^return\b.*["'\d]
        not: {has: {kind: identifier, stopBy: end}}
---
id: special-case
language: ruby
rule:
  kind: if
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: consequence
        regex: '["''\d]'
        not: {has: {kind: identifier, stopBy: end}}
---
id: table-entry
language: ruby
rule:
  any: [{kind: pair}, {kind: when}]
  not: {has: {kind: identifier, stopBy: end}}
