# The tools that look for errors.
#
#   method         how its findings are had: `pull` is a language server's textDocument/diagnostic
#   configured_by  files that show a project uses it; FILE#TEXT needs the text in the file
#   stands_in_for  a checker whose configuration it also reads
#   settings       answers to workspace/configuration. {python} is the project's interpreter.
#   scope          whose rules tell which files it checks
#   log_errors     whether an error in its log means a broken configuration, unless `harmless`
#   unconfigured   initialization options for a project that does not configure it: `beside`
#                  another checker, or `alone`. A linter without them runs only where configured.
#   install        how to get it
#   needs_dependencies  whether it resolves imports, so that a missing dependency makes it unknown
#
# For --auto-fix:
#   sort_action    the code action that sorts imports
#   formats        whether its formatting is the project's, where the project configures it
#   format_command a formatter from standard input to standard output
#   yields_to      markers, as in configured_by, of another tool that does the job in a project

pyright:
  method: pull
  command: [pyright-langserver, --stdio]
  configured_by: [pyrightconfig.json, "pyproject.toml#[tool.pyright"]
  settings:
    python: {pythonPath: "{python}", analysis: {autoSearchPaths: true}}
  scope: pyright
  log_errors: true
  harmless: &pyright-harmless
    - unrecognized setting
    - unknown config option
    - subdirectory not found in venv path
    - is not a valid directory
    - Enumeration of workspace source files is taking longer
  install: Run `{pip} pyright`.
  needs_dependencies: true

basedpyright:
  method: pull
  command: [basedpyright-langserver, --stdio]
  configured_by: ["pyproject.toml#[tool.basedpyright"]
  stands_in_for: pyright
  settings:
    python: {pythonPath: "{python}"}
    basedpyright: {analysis: {autoSearchPaths: true, baselineMode: discard}}
  scope: pyright
  log_errors: true
  harmless: *pyright-harmless
  install: Run `{pip} basedpyright`.
  needs_dependencies: true

ty:
  method: pull
  command: [ty, server]
  configured_by: [ty.toml, "pyproject.toml#[tool.ty]", "pyproject.toml#[tool.ty."]
  settings:
    ty: {configuration: {environment: {python: "{python}"}}}
  scope: ty
  install: Run `{pip} ty`.
  needs_dependencies: true

ruff:
  method: pull
  command: [ruff, server]
  configured_by: [ruff.toml, .ruff.toml, "pyproject.toml#[tool.ruff"]
  unconfigured:
    beside:
      settings:
        showSyntaxErrors: false
        configuration: {lint: {select: [F401], per-file-ignores: {__init__.py: [F401]}}}
    alone:
      settings:
        configuration: {lint: {select: [F]}}
  scope: ruff
  install: Run `{pip} ruff`.
  sort_action: source.organizeImports.ruff
  formats: true
  yields_to:
    sorting: [.isort.cfg, "pyproject.toml#[tool.isort", "setup.cfg#[isort]", "tox.ini#[isort]",
              ".pre-commit-config.yaml#id: isort", ".pre-commit-config.yaml#id: reorder-python-imports"]
    formatting: ["pyproject.toml#[tool.black", "pyproject.toml#[tool.yapf", "pyproject.toml#[tool.autopep8",
                 .style.yapf, ".pre-commit-config.yaml#id: black"]

cargo-check:
  method: cargo
  command: [cargo, check]
  configured_by: [Cargo.toml]
  install: Install Rust from https://rustup.rs.
  format_command: [rustfmt, --edition, "{edition}"]
