# The tools that look for errors. One that needs code as well, to list its files or to read its
# output, has a `Checker` of the same name in its language's folder of src/languages.
#
#   server         for a language server, the signal that its diagnostics are complete
#   configured_by  files that show a project uses it. FILE#TEXT needs the text in the file.
#   only_if_configured  whether it runs only in a project that configures it
#   stands_in_for  a checker whose configuration it also reads
#   replaces       the checkers whose findings are among its own
#   runs_as        its entry in programs.yaml, if that has another name
#   default_args   its arguments in a project that has no command of its own for it
#   warnings_fail  whether its command fails on what its server calls a warning
#   strict_flags   flags that make its command fail on warnings, or on more than the number given
#   components     the extensions of other files that it checks, such as `vue`
#   waits_for_settings  whether the server stays silent until it is told that the settings have changed
#   lowest_version  the oldest release that is supported
#   in_members     whether a workspace's members may each configure it, where its root does not
#   options        initialization options
#   settings       answers to workspace/configuration. {python} is the project's interpreter.
#   log_errors     whether an error in its log means a broken configuration, unless `harmless`
#   success_text   what it prints after a clean run
#   unconfigured   options for a project that does not configure it: `beside` another checker, or
#                  `alone`. A linter without them runs only where configured.
#   needs_dependencies  whether it resolves imports, so that a missing dependency makes it unknown
#   version        the command that tells its version
#   install        how to get it
#
# For --auto-fix:
#   unused_action, sort_action    the code actions that remove and sort imports
#   hints                         whether its inlay hints carry return types
#   formats                       whether the server formats, where the project configures it
#   sort_command, format_command  filters from standard input to standard output
#   changed_status                what such a filter exits with, if not 0, when it has changed something

pyright:
  server: pull
  command: [pyright-langserver, --stdio]
  configured_by: [pyrightconfig.json, "pyproject.toml#[tool.pyright"]
  settings:
    python: {pythonPath: "{python}", analysis: {autoSearchPaths: true}}
  log_errors: true
  harmless: &pyright-harmless
    - unrecognized setting
    - unknown config option
    - subdirectory not found in venv path
    - is not a valid directory
    - Enumeration of workspace source files is taking longer
  needs_dependencies: true
  strict_flags: [--warnings]
  waits_for_settings: true
  version: [pyright, --version]
  lowest_version: 1.1.391
  install: Run `{pip} pyright`.

basedpyright:
  server: pull
  command: [basedpyright-langserver, --stdio]
  configured_by: ["pyproject.toml#[tool.basedpyright"]
  stands_in_for: pyright
  settings:
    python: {pythonPath: "{python}"}
    basedpyright: {analysis: {autoSearchPaths: true, baselineMode: discard}}
  log_errors: true
  harmless: *pyright-harmless
  needs_dependencies: true
  strict_flags: [--warnings]
  waits_for_settings: true
  version: [basedpyright, --version]
  install: Run `{pip} basedpyright`.
  hints: true

ty:
  server: pull
  command: [ty, server]
  configured_by: [ty.toml, "pyproject.toml#[tool.ty]", "pyproject.toml#[tool.ty."]
  settings:
    ty: {configuration: {environment: {python: "{python}"}}}
  needs_dependencies: true
  strict_flags: [--error-on-warning]
  install: Run `{pip} ty`.

mypy:
  command: [mypy, "--python-executable={python}", --show-column-numbers, --show-error-codes,
            --no-pretty, --no-color-output, --error-summary, --hide-error-context]
  configured_by: [mypy.ini, .mypy.ini, "pyproject.toml#[tool.mypy", "setup.cfg#[mypy"]
  only_if_configured: true
  success_text: "Success: no issues"
  needs_dependencies: true
  lowest_version: "1.14"
  install: Run `{pip} mypy`.

ruff:
  server: pull
  command: [ruff, server]
  configured_by: [ruff.toml, .ruff.toml, "pyproject.toml#[tool.ruff"]
  unconfigured:
    beside:
      settings:
        showSyntaxErrors: false
        lint: {select: [F401]}
    alone:
      settings:
        lint: {select: [F]}
  warnings_fail: true
  lowest_version: 0.8.4
  install: Run `{pip} ruff`.
  sort_action: source.organizeImports.ruff
  formats: true

black:
  configured_by: ["pyproject.toml#[tool.black", ".pre-commit-config.yaml#id: black"]
  only_if_configured: true
  format_command: [black, -q, --stdin-filename, "{file}", "-"]

yapf:
  configured_by: ["pyproject.toml#[tool.yapf", .style.yapf]
  only_if_configured: true
  format_command: [yapf]

isort:
  configured_by: [.isort.cfg, "pyproject.toml#[tool.isort", "setup.cfg#[isort]", "tox.ini#[isort]",
                  ".pre-commit-config.yaml#id: isort"]
  only_if_configured: true
  sort_command: [isort, --filename, "{file}", "-"]

rustfmt:
  configured_by: [Cargo.toml]
  format_command: [rustfmt, --edition, "{edition}"]

gofmt:
  configured_by: [go.mod, go.work]
  format_command: [gofmt]

prettier:
  configured_by: [.prettierrc, .prettierrc.json, .prettierrc.yaml, .prettierrc.yml, .prettierrc.js,
                  .prettierrc.cjs, .prettierrc.mjs, prettier.config.js, prettier.config.cjs,
                  prettier.config.mjs, 'package.json#"prettier":']
  only_if_configured: true
  format_command: [prettier, --stdin-filepath, "{file}"]

cargo-check:
  command: [cargo, check]
  runs_as: cargo check
  configured_by: [Cargo.toml]
  install: Install Rust from https://rustup.rs.

clippy:
  command: [cargo, clippy]
  configured_by: [clippy.toml, .clippy.toml, "Cargo.toml#lints.clippy]"]
  only_if_configured: true
  replaces: [cargo-check]
  version: [cargo, clippy, --version]
  install: Run `rustup component add clippy`.

# Never the only judge: it misses borrow errors and a build script that panics.
rust-analyzer:
  server: rust-analyzer
  command: [rust-analyzer]
  configured_by: [rust-analyzer.toml, .rust-analyzer.toml]
  options: &rust-analyzer {checkOnSave: false, cachePriming: {enable: false}}
  settings: {rust-analyzer: *rust-analyzer}
  install: Run `rustup component add rust-analyzer rust-src`.

node-check:
  command: [node, --check]
  install: Install Node.js from https://nodejs.org.

typescript:
  server: pull
  command: [tsc, --lsp, --stdio]
  runs_as: tsc
  settings: {js/ts: {disableAutomaticTypeAcquisition: true}, typescript: {disableAutomaticTypeAcquisition: true}}
  needs_dependencies: true
  install: Run `{npm} add -D typescript`.
  unused_action: source.removeUnusedImports
  sort_action: source.sortImports

typescript-language-server:
  server: tsserver
  command: [typescript-language-server, --stdio]
  runs_as: tsc
  lowest_version: "4.4"
  options: {disableAutomaticTypingAcquisition: true, tsserver: {useSyntaxServer: never}}
  needs_dependencies: true
  install: Run `{npm} add -D typescript-language-server`.
  unused_action: source.removeUnusedImports
  sort_action: source.sortImports

tsc:
  command: [tsc, --noEmit, --pretty, "false"]
  stands_in_for: typescript-language-server
  needs_dependencies: true
  install: Run `{npm} add -D typescript`.

vue-tsc:
  command: [vue-tsc, --noEmit, --pretty, "false"]
  only_if_configured: true
  replaces: [typescript, typescript-language-server, tsc]
  components: [vue]
  needs_dependencies: true
  install: Run `{npm} add -D vue-tsc`.

svelte-check:
  command: [svelte-check, --output, machine-verbose]
  only_if_configured: true
  components: [svelte]
  strict_flags: [--fail-on-warnings]
  needs_dependencies: true
  install: Run `{npm} add -D svelte-check`.

oxlint:
  command: [oxlint, --format=github]
  configured_by: [.oxlintrc.json, .oxlintrc.jsonc, oxlint.config.ts]
  in_members: true
  strict_flags: [--deny-warnings, --max-warnings]
  install: Run `{npm} add -D oxlint`.

eslint:
  command: [eslint, --format, json]
  default_args: [.]
  strict_flags: [--max-warnings]
  configured_by: [eslint.config.js, eslint.config.mjs, eslint.config.cjs, eslint.config.ts,
                  eslint.config.mts, .eslintrc, .eslintrc.js, .eslintrc.cjs, .eslintrc.json,
                  .eslintrc.yml, .eslintrc.yaml, 'package.json#"eslintConfig"']
  in_members: true
  success_text: filePath
  needs_dependencies: true
  install: Run `{npm} add -D eslint`.

# As a command: its server says nothing about a file that it excludes, or under a broken
# configuration, and leaves a daemon behind.
biome:
  command: [biome, lint, --reporter=github, --max-diagnostics=none, --no-errors-on-unmatched]
  configured_by: [biome.json, biome.jsonc, .biome.json, .biome.jsonc]
  strict_flags: [--error-on-warnings]
  in_members: true
  install: Run `{npm} add -D @biomejs/biome`.
  sort_command: [biome, check, --write, --linter-enabled=false, --formatter-enabled=false, "--stdin-file-path={file}"]
  format_command: [biome, format, "--stdin-file-path={file}"]

gopls:
  server: gopls
  command: [gopls]
  needs_dependencies: true
  version: [gopls, version]
  install: Run `go install golang.org/x/tools/gopls@latest`.
  unused_action: source.organizeImports

# For its compile errors: naming one analyzer turns the others off, as they are only warnings.
go-vet:
  command: [go, vet, -atomic, "{packages}"]
  needs_dependencies: true
  version: [go, version]
  install: Install Go from https://go.dev/dl.

cmake:
  command: [cmake]
  configured_by: [CMakeLists.txt]
  install: Install CMake 3.21 or later.

meson:
  command: [meson]
  configured_by: [meson.build]
  install: Install Meson and Ninja.

# Never the only judge of a project that has a build: it does not link, and may not know GCC's flags.
clangd:
  server: strongest
  command: [clangd, --background-index=false, "{compile-commands}"]
  configured_by: [.clangd, compile_flags.txt]
  only_if_configured: true
  needs_dependencies: true
  install: Install clangd.

clang-format:
  configured_by: [.clang-format, _clang-format]
  only_if_configured: true
  format_command: [clang-format, "--assume-filename={file}"]

maven:
  command: ["{build-tool}"]
  configured_by: [pom.xml]
  install: Install Maven and a JDK.

gradle:
  command: ["{build-tool}"]
  configured_by: [settings.gradle, settings.gradle.kts, build.gradle, build.gradle.kts]
  install: Install Gradle and a JDK.

google-java-format:
  configured_by: ["pom.xml#<googleJavaFormat/>", "pom.xml#<googleJavaFormat />", "pom.xml#fmt-maven-plugin"]
  only_if_configured: true
  format_command: [google-java-format, "-"]

ruby:
  command: [ruby]
  install: Install Ruby.

rubocop:
  command: ["{rubocop}", --format, json, --force-exclusion]
  configured_by: [.rubocop.yml]
  only_if_configured: true
  warnings_fail: true
  install: Add rubocop to the Gemfile, and run `bundle install`.
  format_command: ["{rubocop}", --fix-layout, --force-exclusion, --stderr, --fail-level, E, --stdin, "{file}"]

php:
  command: [php]
  install: Install PHP.

phpstan:
  command: [phpstan, analyse, --error-format=github, --no-progress, --memory-limit=-1]
  configured_by: [phpstan.neon, phpstan.neon.dist, phpstan.dist.neon]
  needs_dependencies: true
  install: Run `composer require --dev phpstan/phpstan`.

psalm:
  command: [psalm, --output-format=github, --no-progress]
  configured_by: [psalm.xml, psalm.xml.dist]
  needs_dependencies: true
  install: Run `composer require --dev vimeo/psalm`.

phpcs:
  command: [phpcs, -q, --report=json]
  configured_by: [phpcs.xml, .phpcs.xml, phpcs.xml.dist, .phpcs.xml.dist]
  only_if_configured: true
  warnings_fail: true
  install: Run `composer require --dev squizlabs/php_codesniffer`.
  format_command: [phpcbf, -q, "--stdin-path={file}", "-"]
  changed_status: 1
