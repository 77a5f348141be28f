# The languages that moai-loop can tell apart.
#
#   extensions  file extension: its language id in the Language Server Protocol
#   manifests   files that make their folder a package
#   weak_manifests  those of them that do not speak for the packages below
#   manifest_optional  whether loose files are a package too
#   loose_if_alone  whether they are one only in a project that has no other package
#   workspaces  files that make their folder a workspace. FILE#TEXT needs the text in the file.
#   module_marker  the file that makes its folder a module, which is then never a package
#   importable  files that make their folder source, even if it has the name of a build folder
#   toolchain   the key of its code in src/languages, which finds its programs and runs its tests
#   variables   the starts of the environment variables that its tools read
#   tests       names of test files, wherever they are
#   test_folders  names of folders of tests that lie beside a manifest, or in its `src`
#   tests_need_listing  whether a new test file must be named in a build file
#   installs_into  the folder in which its package manager keeps other people's code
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
#   yields_to_own_tools  whether a checker in ralph.yaml or .lsp.json takes the place of the built-in ones
#   usual_commands  what `init` writes for a package that no built-in tool can check or test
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
  extensions: {c: c, h: c, cc: cpp, cpp: cpp, cxx: cpp, hh: cpp, hpp: cpp, hxx: cpp}
  manifests: [CMakeLists.txt, meson.build, compile_commands.json, compile_flags.txt]
  loose_if_alone: true
  workspaces: ["CMakeLists.txt#add_subdirectory", "meson.build#subdir("]
  toolchain: c
  variables: [CC, CXX, CFLAGS, CPPFLAGS, LDFLAGS, CMAKE_, CPATH, LIBRARY_PATH, PKG_CONFIG]
  tests: ["test_*", "*[-_]{,unit}test{,s}.*", "*Test{,s}.*", "{,xml,unit}test{,s}.*"]
  test_folders: ["unit{,_,-}test{,s}", "Test{,s}", testing, testsuite]
  tests_need_listing: true
  checkers: [cmake, meson, clangd]
  fixers: [clang-format]
  test_commands: [cmake --build, ctest, meson test]
  yields_to_own_tools: true
  usual_commands: {check: make, test: make check}

- name: Java
  extensions: {java: java, kt: kotlin}
  manifests: [pom.xml, "{build,settings}.gradle{,.kts}"]
  loose_if_alone: true
  workspaces: ["pom.xml#<modules>", settings.gradle, settings.gradle.kts]
  toolchain: jvm
  variables: [JAVA_, JDK_, MAVEN_, M2_, GRADLE_]
  test_folders: ["*Test", testFixtures]
  auxiliary: ["{module,package}-info.java"]
  checkers: [maven, gradle]
  fixers: [google-java-format]
  test_commands: [mvn test, ./mvnw test, gradle test, ./gradlew test]
  yields_to_own_tools: true
  usual_commands: {check: ant -emacs compile, test: ant test}

- name: Ruby
  extensions: {rb: ruby}
  manifests: [Gemfile, "*.gemspec", .rspec]
  loose_if_alone: true
  toolchain: ruby
  variables: [RUBY, GEM_, BUNDLE_]
  tests: ["*_spec.rb", "*_test.rb"]
  test_folders: [spec, features]
  test_setup: ["{spec,rails,test}_helper.rb"]
  installs_into: vendor
  checkers: [ruby]
  linters: [rubocop]
  fixers: [rubocop]
  install: Add {program} to the Gemfile, and run `bundle install`.
  test_commands: [bundle exec rspec, rspec, bundle exec rake test, rake test, bundle exec ruby -Itest, ruby -Itest]
  yields_to_own_tools: true

- name: PHP
  extensions: {php: php}
  manifests: [composer.json, "phpunit{.xml,.xml.dist,.dist.xml}"]
  loose_if_alone: true
  toolchain: php
  variables: [PHP, XDEBUG_, COMPOSER]
  tests: ["*Test.php"]
  test_folders: [Tests]
  auxiliary: [".*"]
  auxiliary_at_home: [rector.php]
  installs_into: vendor
  checkers: [php]
  linters: [phpstan, psalm, phpcs]
  fixers: [phpcs]
  install: Run `composer install`.
  test_commands: [vendor/bin/phpunit, phpunit, composer test]
  yields_to_own_tools: true

- name: C#
  extensions: {cs: csharp}
  manifests: ["*.sln", "*.csproj"]
  usual_commands: {check: "dotnet build --nologo --no-incremental -clp:NoSummary", test: dotnet test --nologo}

- name: Scala
  extensions: {scala: scala}
  manifests: [build.sbt]
  usual_commands: {check: sbt -batch Test/compile, test: sbt -batch test}

- name: Swift
  extensions: {swift: swift}
  manifests: [Package.swift]
  test_folders: [Tests]
  usual_commands: {check: swift build --build-tests, test: swift test}

- name: Elixir
  extensions: {ex: elixir, exs: elixir}
  manifests: [mix.exs]
  usual_commands: {check: mix compile --force, test: mix test}

- name: Dart
  extensions: {dart: dart}
  manifests: [pubspec.yaml]
  usual_commands: {check: dart analyze, test: dart test}

- name: Zig
  extensions: {zig: zig}
  manifests: [build.zig]
  usual_commands: {check: zig build, test: zig build test}

- name: Haskell
  extensions: {hs: haskell}
  manifests: ["*.cabal", stack.yaml]
  usual_commands: {check: cabal build all --enable-tests, test: cabal test all}

- name: Other
  extensions: {sh: shellscript, bash: shellscript, lua: lua, pl: perl, vue: vue, svelte: svelte}
  syntax_check: {sh: [bash, -n], bash: [bash, -n], lua: [luac, -p]}
