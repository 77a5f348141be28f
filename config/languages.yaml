# The languages that moai-loop can tell apart.
#
#   extensions  file extension: its language id in the Language Server Protocol
#   manifests   files that make their folder a package
#   weak_manifests  those of them that do not speak for the packages below
#   manifest_optional  whether loose files are a package too
#   workspaces  files that make their folder a workspace. FILE#TEXT needs the text in the file.
#   module_marker  the file that makes its folder a module, which is then never a package
#   importable  files that make their folder source, even if it has the name of a build folder
#   toolchain   the key of its code in src/languages, which finds its programs and runs its tests
#   variables   the starts of the environment variables that its tools read
#   tests       names of test files, wherever they are
#   test_setup  names of files that a test runner loads without any test asking for them
#   auxiliary   names of code files that coverage leaves out
#   auxiliary_at_home  the same, for files that must lie beside a manifest or at the root
#   generated   names of files that a program wrote
#   checkers    tools.yaml entries that look for errors. Those that the project configures run;
#               where it configures none, the first that works.
#   linters     tools.yaml entries that run beside them
#   fixers      tools.yaml entries for --auto-fix. Each job goes to the first that does it.
#   install     how to get one of its tools, which stands for {program}
#   syntax_check  for an extension, a command that fails if the file that it is given does not parse
#   test_commands  what an agent that moai-loop starts may run, with any arguments
#
# A package in a language with no checker is reported as unknown.

- name: Python
  extensions: {py: python, pyi: python}
  manifests: [pyproject.toml, setup.py, setup.cfg, requirements.txt, Pipfile]
  weak_manifests: [requirements.txt, setup.cfg, Pipfile]
  manifest_optional: true
  workspaces: ["pyproject.toml#[tool.uv.workspace"]
  module_marker: __init__.py
  importable: [__init__.py, pyproject.toml]
  toolchain: python
  variables: [PY, VIRTUAL_ENV, CONDA_PREFIX, UV_, MYPY, RUFF, TY_]
  tests: ["test_*.py", "*_test.py", conftest.py, tests.py]
  test_setup: [conftest.py, sitecustomize.py]
  auxiliary: ["*.pyi"]
  auxiliary_at_home: [setup.py, noxfile.py, manage.py, runtests.py, run_tests.py, versioneer.py]
  generated: ["*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py"]
  checkers: [pyright, basedpyright, ty, mypy]
  linters: [ruff]
  install: Run `{pip} {program}`.
  fixers: [black, yapf, isort, ruff, basedpyright]
  test_commands:
    [pytest, python -m pytest, python3 -m pytest, .venv/bin/python -m pytest, .venv/bin/pytest, uv run pytest,
     poetry run pytest, python -m unittest, python3 -m unittest, .venv/bin/python -m unittest,
     python manage.py test, .venv/bin/python manage.py test, python runtests.py, .venv/bin/python runtests.py]

- name: Rust
  extensions: {rs: rust}
  manifests: [Cargo.toml]
  workspaces: ["Cargo.toml#[workspace"]
  importable: [Cargo.toml]
  toolchain: cargo
  variables: [CARGO, RUST]
  tests: [tests.rs]
  auxiliary: [build.rs]
  checkers: [cargo-check, clippy]
  linters: [rust-analyzer]
  fixers: [rustfmt]
  test_commands: [cargo test, cargo nextest run]

- name: TypeScript/JavaScript
  extensions:
    ts: typescript
    mts: typescript
    cts: typescript
    tsx: typescriptreact
    js: javascript
    mjs: javascript
    cjs: javascript
    jsx: javascriptreact
  manifests: [package.json, tsconfig.json, jsconfig.json]
  workspaces: ['package.json#"workspaces"', pnpm-workspace.yaml]
  tests: ["*.{test,spec}.*", "*.test-d.ts", "test.*", "test-*", "*[-_]test.*"]
  test_setup: ["*.setup.*", "setupTests.*"]
  auxiliary: ["*.config.*", "*.setup.*", "*.bench.*", "*.d.{ts,mts,cts}", ".*"]
  generated: ["*.min.js", "*.bundle.js"]
  toolchain: node
  variables: [NODE, ESLINT, BIOME]
  checkers: [node-check, typescript, typescript-language-server, tsc, vue-tsc, svelte-check]
  linters: [eslint, biome, oxlint]
  install: Run `{npm} add -D {program}`.
  fixers: [prettier, biome, typescript, typescript-language-server]
  test_commands: [npm test, pnpm test, yarn test, npx vitest, npx jest, npx mocha, npx ava, node --test, bun test]

- name: Go
  extensions: {go: go}
  manifests: [go.work, go.mod]
  workspaces: [go.work]
  importable: ["*.go"]
  tests: ["*_test.go"]
  generated: ["*.pb.go"]
  weak_manifests: [go.mod]
  toolchain: go
  variables: [GO, CGO]
  test_commands: [go test]
  checkers: [gopls, go-vet]
  fixers: [gofmt, gopls]

- name: C
  extensions: {c: c, h: c, cc: cpp, cpp: cpp, cxx: cpp, hh: cpp, hpp: cpp}
  manifests: [CMakeLists.txt, meson.build, compile_commands.json, compile_flags.txt]
  tests: ["test_*", "*_test.*"]

- name: Java
  extensions: {java: java, kt: kotlin, scala: scala}
  manifests: [pom.xml, build.gradle, build.gradle.kts, build.sbt]

- name: C#
  extensions: {cs: csharp}
  manifests: ["*.sln", "*.csproj"]

- name: Ruby
  extensions: {rb: ruby}
  manifests: [Gemfile]
  tests: ["*_spec.rb", "*_test.rb"]

- name: PHP
  extensions: {php: php}
  manifests: [composer.json]

- name: Swift
  extensions: {swift: swift}
  manifests: [Package.swift]

- name: Elixir
  extensions: {ex: elixir, exs: elixir}
  manifests: [mix.exs]

- name: Dart
  extensions: {dart: dart}
  manifests: [pubspec.yaml]

- name: Zig
  extensions: {zig: zig}
  manifests: [build.zig]

- name: Haskell
  extensions: {hs: haskell}
  manifests: ["*.cabal", stack.yaml]

- name: Other
  extensions: {sh: shellscript, bash: shellscript, lua: lua, pl: perl, vue: vue, svelte: svelte}
  syntax_check: {sh: [bash, -n], bash: [bash, -n], lua: [luac, -p]}
