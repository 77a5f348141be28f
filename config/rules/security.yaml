# Rules for JavaScript are run on TypeScript too.
id: py-shell-injection
language: python
severity: warning
message: A shell runs a command that is built from variables
note: Pass a list of arguments, with no shell.
rule:
  kind: call
  regex: '^(os\.system\(|subprocess\.\w+\([\s\S]*shell\s*=\s*True)'
  has:
    field: arguments
    has: {nthChild: 1, has: {kind: interpolation}}
---
id: py-unsafe-yaml
language: python
severity: warning
message: This way of loading YAML can run code
note: Use yaml.safe_load.
rule:
  kind: call
  regex: '^yaml\.(unsafe_load\(|load\([\s\S]*yaml\.(Unsafe)?Loader\b)'
---
id: py-tls-off
language: python
severity: warning
message: The server's certificate is not verified
note: Leave verification on, and name the certificate authority if it is a private one.
rule:
  kind: call
  has: {field: function, regex: '^(requests|httpx)\.\w+$'}
  regex: '\bverify\s*=\s*False'
---
id: py-sql-injection
language: python
severity: warning
message: A value is pasted into SQL
note: Pass the value as a parameter of the query.
rule:
  kind: string
  regex: '(?i)\b(where|values)\b[^{]*\{'
  has: {kind: interpolation}
  inside:
    inside: {kind: call, has: {field: function, regex: '\.execute$'}}
---
id: js-eval
language: javascript
severity: warning
message: eval runs whatever it is given
note: Parse the data, or look the function up in a table.
rule:
  pattern: eval($CODE)
constraints:
  CODE: {not: {kind: string}}
---
id: js-tls-off
language: javascript
severity: warning
message: The server's certificate is not verified
note: Leave verification on, and name the certificate authority if it is a private one.
rule:
  kind: pair
  regex: '^rejectUnauthorized\s*:\s*false$'
---
id: js-shell-injection
language: javascript
severity: warning
message: A shell runs a command that is built from variables
note: Use execFile with a list of arguments.
rule:
  kind: call_expression
  regex: '^((child_process|cp)\.exec|(\w+\.)?execSync)\('
  has:
    field: arguments
    has: {nthChild: 1, has: {kind: template_substitution}}
---
id: go-tls-off
language: go
severity: warning
message: The server's certificate is not verified
note: Leave verification on, and name the certificate authority if it is a private one.
rule:
  kind: keyed_element
  regex: '^InsecureSkipVerify\s*:\s*true$'
---
id: go-sql-injection
language: go
severity: warning
message: A value is pasted into SQL
note: Pass the value as a parameter of the query.
rule:
  kind: call_expression
  regex: '^[\w.]+\.(Query|QueryRow|Exec)\(\s*fmt\.Sprintf\('
---
id: rs-tls-off
language: rust
severity: warning
message: The server's certificate is not verified
note: Leave verification on, and name the certificate authority if it is a private one.
rule:
  pattern: $BUILDER.danger_accept_invalid_certs(true)
