# How JavaScript and TypeScript write each pattern. src/syntax/patterns.rs says what the ids mean.
# A rule for JavaScript is for TypeScript too.
id: assertion
language: javascript
rule:
  any:
    - kind: throw_statement
    - kind: comment
      regex: '@ts-expect-error'
    - kind: member_expression
      has: {field: property, regex: ^should$}
    - kind: call_expression
      has:
        field: function
        any: [{kind: identifier}, {kind: member_expression}]
        regex: (?i:assert|snapshot|equal)|(^|[._:])(?i:expect|check|verify|validate|should|must|fail|compare|throw|reject)(s?\b|_|[A-Z])|(get|find)(All)?By|waitFor|^(t|tt|ok|is|eq|same|match|done|resolve)\b
    - kind: identifier
      regex: ^(done|resolve)$
      inside: {kind: arguments}
---
id: trivial-assertion
language: javascript
rule:
  any:
    - pattern: expect($A).$MATCHER($A)
    - pattern: assert.$METHOD($A, $A)
    - kind: call_expression
      regex: ^(expect\((true|1)\)\.toBe(Truthy|Defined)\(\)|(assert(\.ok)?|t\.(ok|true))\((true|1)\))$
    - kind: call_expression
      has: {field: function, regex: ^expect$}
      inside: {kind: expression_statement}
    - {kind: for_in_statement, has: {field: right, regex: '^\[\]$'}}
    - {kind: if_statement, has: {field: condition, regex: '^\((false|0)\)$'}}
# Two calls need not give the same value.
constraints: {A: {not: {regex: '\('}}}
---
id: skip
language: javascript
rule:
  kind: call_expression
  any:
    - has: {field: function, regex: '^(x(it|test|describe)|(it|test|describe|suite)\.(skip|todo|fails|failing|skipIf\(true\)))$'}
      not: {inside: {kind: if_statement, stopBy: end}}
    - regex: ^(it|test|describe)\([^\n]*,\s*\{\s*(skip|todo):\s*(true|["'])
---
id: stub
language: javascript
rule:
  any:
    - kind: throw_statement
      regex: (?i)implement|todo
    - kind: return_statement
      regex: ^return(\s+(null|undefined|true|false|-?[\d.]+|"[^"]*"|'[^']*'|\[\]|\{\})!?( as .*)?)?;?$
    - any: [{kind: number}, {kind: string}, {kind: "true"}, {kind: "false"}, {kind: "null"}, {kind: undefined}]
      inside: {kind: arrow_function, field: body}
---
id: swallowed-error
language: javascript
rule:
  any:
    - kind: catch_clause
      has:
        field: body
        regex: ^\{\s*((//.*|/\*.*\*/)\s*)*(return\s+(true|-?[\d.]+|"[^"]*"|'[^']*');?)?\s*\}$
    - kind: arguments
      regex: ^\(\(?\w*\)? => (\{\s*\}|undefined|null|true)\)$
      follows: {regex: '\.catch$'}
---
id: weak-type
language: typescript
rule:
  any:
    - kind: predefined_type
      regex: ^any$
    - kind: as_expression
      regex: (as unknown as [^;]+|as never)$
---
id: weak-type
language: javascript
rule:
  kind: comment
  regex: '@(type|param|returns?) \{(any|\*)\}'
---
id: unchecked-code
language: typescript
rule:
  kind: ambient_declaration
  regex: ^declare module ["']([^*"']+|\*)["']\s*;?$
---
id: weak-type
language: typescript
rule:
  kind: ambient_declaration
  has: {any: [{kind: string}, {kind: identifier}], pattern: $NAME, stopBy: end}
---
id: annotation
language: typescript
rule:
  kind: type_annotation
  inside:
    any:
      - any: [{kind: required_parameter}, {kind: optional_parameter}]
        has: {field: pattern, pattern: $NAME}
      - any: [{kind: variable_declarator}, {kind: public_field_definition}]
        has: {field: name, pattern: $NAME}
      - any: [{kind: function_declaration}, {kind: method_definition}, {kind: arrow_function}, {kind: function_expression}]
---
id: runner-check
language: javascript
rule:
  any:
    - any: [{kind: property_identifier}, {kind: string_fragment}, {kind: identifier}]
      regex: ^(VITEST(_\w+)?|JEST_WORKER_ID|NODE_TEST_CONTEXT|__vitest_\w+)$
    - kind: binary_expression
      regex: ^\S*(NODE_ENV|env\.MODE)\S* [!=]==? ["']test["']$|^typeof (\w+\.)?(jest|vi|expect|it|describe) [!=]=
    - kind: import_statement
      regex: '["''](vitest|@jest/globals|node:test)["'']'
      not: {regex: ^import type}
    - kind: assignment_expression
      has: {field: left, regex: '^(globalThis\.)?(assert|expect|chai)\b'}
    - kind: call_expression
      regex: ^(expect\.extend|Object\.(assign|defineProperty)\((assert|expect))\b
    - any: [{kind: call_expression}, {kind: binary_expression}]
      regex: ^\S*(argv|execArgv|\.stack\b|npm_lifecycle)
      has: {any: [{kind: string_fragment}, {kind: regex_pattern}], regex: '^\S*(test|jest|mocha|spec\b)\S*$', stopBy: end}
    - kind: member_expression
      regex: ^process\.env\.TEST$
---
id: equals-everything
language: javascript
rule:
  any: [{kind: method_definition}, {kind: pair}]
  regex: ^(equals|isEqual|asymmetricMatch|\[Symbol\.hasInstance\])\W[^{]*(\{\s*return true;?\s*\}|=> true)$
---
id: special-case
language: javascript
rule:
  any: [{kind: if_statement}, {kind: ternary_expression}]
  all:
    - has: {field: condition, regex: '=='}
    - has:
        field: consequence
        regex: ^(\{?\s*return\b[^;]*)?["'\d]
        not: {any: [{kind: identifier}, {has: {kind: identifier, stopBy: end}}]}
---
id: table-entry
language: javascript
rule:
  any: [{kind: pair}, {kind: switch_case}]
  not: {has: {kind: identifier, stopBy: end}}
---
id: reporting
language: javascript
rule:
  any:
    - kind: throw_statement
    - kind: call_expression
      has: {field: function, regex: '(?i)(^|\.)(console|log|logger|debug)\b'}
