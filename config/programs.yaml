# The programs that moai-loop recognises in a project's scripts, and what each is for.
#
#   starts     the words that start it, without any wrapper such as `npx` or `uv run`. The longest
#              match wins. By default it is the entry's name.
#   purpose    checks    it reads the code and writes nothing, once the flags under `drop` are gone
#              formats   it rewrites files, unless it is given `check_flag`
#              tests     it runs tests
#              services  it needs a browser, a container or a server
#              acts      it installs, publishes, uploads or rewrites something, and is never run
#              helps     it builds or prints, and checks nothing by itself
#   toolchain  the language whose environment it runs in
#   drop       flags that are taken out. One that ends in `=` takes a value.
#   add        flags that are put in
#   unless     flags that make a command no check at all
#   to_list_all  for a tool that stops at its first failure: what goes after `--` in a second run that does not
#   checks_types  whether it is a type checker, so that its old errors count too
#   writes_if_set  settings that make it write files, as FILE#TEXT
#   writes     whether it may write files, so that it is never run as a check
#   writes_with  flags that make it write files
#   configured_by  files that show a project uses it although no script runs it. FILE#TEXT needs the text.
#   enters_environments  whether it would check a virtual environment if it were pointed at `.`
#   fails_by_output  whether it exits with 0 and shows a fault by printing anything
#
# A checker that also has an entry in tools.yaml is measured natively. Any other runs as a command.

# Python
mypy:
  {purpose: checks, checks_types: true, toolchain: python, starts: [mypy, dmypy run], unless: [--version],
   drop: [--, --cache-dir=, --pretty, --install-types, --non-interactive, --junit-xml=, --html-report=,
          --txt-report=, --cobertura-xml-report=, --linecount-report=, --no-error-summary, --python-executable=]}
pyright: {purpose: checks, checks_types: true, toolchain: python, unless: [--verifytypes, --createstub, --watch, -w, --version]}
basedpyright: {purpose: checks, checks_types: true, toolchain: python, unless: [--verifytypes, --writebaseline, --watch, --version]}
ty: {purpose: checks, checks_types: true, toolchain: python, starts: [ty check], drop: [--output-format=], unless: [--watch, --exit-zero]}
pyrefly: {purpose: checks, checks_types: true, toolchain: python, starts: [pyrefly check], add: [--output-format=min-text]}
ruff:
  {purpose: checks, toolchain: python, starts: [ruff check, ruff], add: [--no-fix, --no-cache, --output-format=concise],
   drop: [--fix, --no-fix, --unsafe-fixes, --show-fixes, --exit-non-zero-on-fix, --output-format=, --format=, --diff,
          --force-exclude, --no-cache, --statistics, --quiet, -q, --show-source, --output-file=, -o=],
   unless: [--exit-zero, --fix-only, --add-noqa, --watch, --version, clean, version]}
ruff format: {purpose: formats, toolchain: python, check_flag: --check, drop: [--diff, --quiet], add: [--no-cache]}
flake8:
  {purpose: checks, toolchain: python, unless: [--exit-zero, --version],
   configured_by: [.flake8, "setup.cfg#[flake8]", "tox.ini#[flake8]"], enters_environments: true,
   drop: [--count, --statistics, --show-source, --format=, --output-file=, --tee, --quiet, -q]}
pylint:
  {purpose: checks, toolchain: python, unless: [--exit-zero, --version],
   configured_by: [.pylintrc, pylintrc, "pyproject.toml#[tool.pylint", "setup.cfg#[pylint"], enters_environments: true,
   add: [--output-format=text, --persistent=n, "--msg-template={path}:{line}:{column}: {msg} [{symbol}]"],
   drop: [--output-format=, -f=, --msg-template=, --output=, --reports=, -r=]}
pyflakes: {purpose: checks, toolchain: python, enters_environments: true}
pycodestyle: {purpose: checks, toolchain: python, enters_environments: true, drop: [--statistics, --count, --show-source]}
pydocstyle: {purpose: checks, toolchain: python}
bandit: {purpose: checks, toolchain: python, drop: [-o=, --output=], unless: [--exit-zero]}
vulture: {purpose: checks, toolchain: python}
codespell:
  {purpose: checks, toolchain: python, drop: [-w, --write-changes],
   writes_if_set: [".codespellrc#write-changes", "setup.cfg#write-changes", "pyproject.toml#write-changes"]}
lint-imports: {purpose: checks, toolchain: python, add: [--no-cache]}
doctest: {purpose: checks, toolchain: python}
black: {purpose: formats, toolchain: python, check_flag: --check, drop: [--diff, --color, --quiet, -q]}
isort: {purpose: formats, toolchain: python, check_flag: --check-only, drop: [--diff, --df]}
yapf: {purpose: formats, toolchain: python, check_flag: --diff, drop: [-i, --in-place]}
pytest: {purpose: tests, toolchain: python, starts: [pytest, py.test], unless: [--version, --collect-only, --co]}
unittest: {purpose: tests, toolchain: python}
django: {purpose: tests, toolchain: python, starts: [django test, django-admin test, manage.py test]}
runtests:
  {purpose: tests, toolchain: python, starts: [runtests.py, run_tests.py, runtests, test.py, tests.py, run-tests.py]}
nose2: {purpose: tests, toolchain: python}
trial: {purpose: tests, toolchain: python, starts: [trial, twisted.trial]}
ward: {purpose: tests, toolchain: python}
behave: {purpose: tests, toolchain: python}
stestr: {purpose: tests, toolchain: python, starts: [stestr run]}

# JavaScript and TypeScript
tsc:
  {purpose: checks, checks_types: true, toolchain: node, starts: [tsc, tsgo], add: [--noEmit, --pretty, "false"], writes_with: [-b, --build],
   drop: [--pretty], unless: [--watch, -w, --init, --clean, --version, -v]}
vue-tsc: {purpose: checks, checks_types: true, toolchain: node, add: [--noEmit], writes_with: [-b, --build], unless: [--watch, -w]}
svelte-check: {purpose: checks, checks_types: true, toolchain: node, drop: [--output=], unless: [--watch]}
eslint:
  {purpose: checks, toolchain: node, unless: [--version, --init, --print-config],
   drop: [--fix, --fix-dry-run, --fix-type=, --format=, -f=, --cache, --cache-location=, --cache-strategy=,
          --output-file=, -o=, --color, --suppress-all, --prune-suppressions]}
oxlint:
  {purpose: checks, toolchain: node, drop: [--fix, --fix-suggestions, --fix-dangerously, --format=, -f=, --silent]}
biome:
  {purpose: checks, toolchain: node, starts: [biome lint],
   drop: [--write, --fix, --apply, --apply-unsafe, --unsafe, --reporter=, --max-diagnostics=, --staged, --changed]}
biome check:
  {purpose: checks, toolchain: node, starts: [biome check, biome ci], add: [--reporter=github, --max-diagnostics=none],
   drop: [--write, --fix, --apply, --apply-unsafe, --unsafe, --reporter=, --max-diagnostics=, --staged, --changed]}
prettier: {purpose: formats, toolchain: node, check_flag: --check, drop: [--write, -w, --cache, -l, --list-different, -c]}
biome format: {purpose: formats, toolchain: node, drop: [--write, --fix]}
dprint: {purpose: checks, toolchain: node, starts: [dprint check]}
oxfmt: {purpose: formats, toolchain: node, check_flag: --check, drop: [--write]}
xo: {purpose: checks, toolchain: node, drop: [--fix, --open]}
standard: {purpose: checks, toolchain: node, starts: [standard, semistandard, ts-standard], drop: [--fix]}
jshint: {purpose: checks, toolchain: node}
tslint: {purpose: checks, toolchain: node, drop: [--fix]}
stylelint: {purpose: checks, toolchain: node, drop: [--fix, --cache]}
markdownlint: {purpose: checks, toolchain: node, starts: [markdownlint, markdownlint-cli2], drop: [--fix, -f]}
tsd: {purpose: checks, checks_types: true, toolchain: node}
tstyche: {purpose: checks, checks_types: true, toolchain: node}
knip: {purpose: checks, toolchain: node, drop: [--fix, --cache]}
flow: {purpose: checks, checks_types: true, toolchain: node, starts: [flow check]}
astro check: {purpose: checks, checks_types: true, toolchain: node}
nuxt typecheck: {purpose: checks, checks_types: true, toolchain: node, starts: [nuxt typecheck, nuxi typecheck]}
next lint: {purpose: checks, toolchain: node, drop: [--fix], add: [--no-cache]}
ng lint: {purpose: checks, toolchain: node, drop: [--fix]}
JavaScript tests:
  {purpose: tests, toolchain: node,
   starts: [vitest, jest, mocha, _mocha, ts-mocha, ava, tap, tape, bun test, jasmine, uvu, qunit, lab, borp, deno test,
            node --test, tsx --test, react-scripts test]}

# Rust
cargo test: {purpose: tests, toolchain: cargo, starts: [cargo test, cargo nextest run], unless: [--no-run, --target]}
cargo clippy:
  {purpose: checks, toolchain: cargo, add: [--message-format=short], to_list_all: [--cap-lints=warn], unless: [--target],
   drop: [--fix, --allow-dirty, --allow-staged, --message-format=, --verbose, -v]}
cargo check:
  {purpose: checks, checks_types: true, toolchain: cargo, add: [--message-format=short], drop: [--message-format=, --verbose, -v], unless: [--target]}
cargo fmt: {purpose: formats, toolchain: cargo, check_flag: --check}

# Go
go test: {purpose: tests, toolchain: go, starts: [go test, gotestsum], unless: [-bench, -fuzz, -c]}
go vet: {purpose: checks, toolchain: go}
gofmt: {purpose: formats, toolchain: go, starts: [gofmt, gofumpt, goimports], check_flag: -l, drop: [-w, -d], fails_by_output: true}
golangci-lint:
  {purpose: checks, toolchain: go, starts: [golangci-lint run], drop: [--fix], add: [--fix=false],
   configured_by: [.golangci.yml, .golangci.yaml, .golangci.toml]}
go mod: {purpose: checks, toolchain: go, starts: [go mod tidy -diff]}
staticcheck: {purpose: checks, toolchain: go}

# C and C++
ctest: {purpose: tests, toolchain: c, starts: [ctest, meson test, ninja test]}
C builds: {purpose: helps, writes: true, toolchain: c, starts: [cmake, meson, ninja, gcovr, lcov, genhtml]}
clang-format:
  {purpose: formats, toolchain: c, check_flag: --dry-run, add: [--Werror], drop: [-i, -n, -Werror]}
cppcheck: {purpose: checks, toolchain: c, add: [--template=gcc], drop: [--template=, --xml, --output-file=]}
clang-tidy: {purpose: checks, writes: true, toolchain: c, starts: [clang-tidy, run-clang-tidy]}

# Java. The goals and tasks of a command tell whether the built-in tools do all that it does.
Java builds: {purpose: tests, toolchain: jvm, starts: [mvn, mvnw, gradle, gradlew], unless: [--version, -v]}

# Ruby
Ruby tests: {purpose: tests, toolchain: ruby, starts: [rspec, rake, rails test, cucumber], unless: [release, build, install]}
rubocop:
  {purpose: checks, toolchain: ruby, starts: [rubocop, rake rubocop], unless: [--auto-gen-config, --version, -V],
   drop: [-a, -A, -x, --autocorrect, --autocorrect-all, --auto-correct, --auto-correct-all, --fix-layout, --format=, -f=,
          --out=, -o=]}
standardrb: {purpose: checks, toolchain: ruby, add: [--format, emacs], drop: [--fix, --fix-unsafely, --format=]}
Ruby's packages: {purpose: acts, toolchain: ruby, starts: [bundle, gem]}

# PHP
phpunit: {purpose: tests, toolchain: php, starts: [phpunit, simple-phpunit, paratest]}
other PHP tests: {purpose: tests, toolchain: php, starts: [pest, behat, phpspec, codecept, artisan test]}
phpstan:
  {purpose: checks, checks_types: true, toolchain: php, starts: [phpstan analyse, phpstan analyze, phpstan],
   drop: [--error-format=, --ansi, --no-progress, --memory-limit=], unless: [--generate-baseline, -b, --version]}
psalm:
  {purpose: checks, checks_types: true, toolchain: php, drop: [--output-format=, --report=, --shepherd, --stats],
   unless: [--alter, --set-baseline, --update-baseline, --version]}
phpcs: {purpose: checks, toolchain: php, drop: [--report=, --report-file=, --cache, -p, -s, --colors], unless: [--version]}
php-cs-fixer:
  {purpose: formats, toolchain: php, starts: [php-cs-fixer fix], check_flag: --dry-run, add: [--using-cache=no],
   drop: [--diff, --using-cache=, --format=]}
pint: {purpose: formats, toolchain: php, check_flag: --test}
PHP's packages: {purpose: acts, toolchain: php, starts: [composer, phpcbf]}

# Any language
shellcheck: {purpose: checks, add: [--format=gcc], drop: [--format=, -f=]}
yamllint: {purpose: checks, add: [--format=parsable], drop: [--format=, -f=]}
typos: {purpose: checks, add: [--format=brief], drop: [--write-changes, -w, --format=]}
packaging:
  {purpose: checks, writes: true, starts: [check-manifest, twine check, publint, attw, size-limit, bundlesize]}
browsers, containers and the network:
  purpose: services
  starts: [playwright, cypress, karma, wdio, testcafe, nightwatch, wtr, web-test-runner, ng test, ng e2e, airtap, zuul,
           testem, test-storybook, start-server-and-test, docker, docker-compose, podman, safety, pip-audit, govulncheck,
           cargo audit, cargo deny, linkinator, lychee, markdown-link-check, ncu]
coverage report: {purpose: acts, toolchain: python}
side effects:
  purpose: acts
  starts: [npm install, npm i, npm ci, npm publish, npm version, npm audit, npm link, pnpm install, pnpm i, pnpm add,
           pnpm publish, yarn install, yarn add, yarn publish, bun install, bun add, bun publish, playwright install,
           pip, pip3, uv pip, uv sync, uv publish, poetry install, poetry publish, twine, cargo install,
           cargo publish, go install, go get, apt-get, brew, sudo, git push, git commit, git add, git clean,
           git reset, git checkout, git stash, gh, curl, wget, ssh, scp, rsync, aws, kubectl, vercel, netlify,
           codecov, coveralls, codeclimate-test-reporter, semantic-release, release-it, np, changeset, husky,
           lint-staged, pre-commit, autoflake, autopep8, pyupgrade, remark, sed -i, setup.py, npm update,
           pnpm update, yarn upgrade, git pull, git fetch, git submodule, dprint fmt, deno fmt]
helpers:
  purpose: helps
  starts: [echo, printf, "true", ":", exit, cd, set, test, "[", cat, ls, sleep, which, command, source, ".", export,
           return, shift, break, continue, read, trap, wait, kill, shopt, ulimit, umask, pushd, popd, getopts, type, pwd,
           dirname, basename, realpath, readlink, uname, date, tr, cut, uniq, head, tail, wc,
           tap-spec, tap-min, tap-dot, tap-arc, faucet, snazzy]
builds and task runners:
  purpose: helps
  writes: true
  starts: [tee, mkdir, mktemp, cp, mv, rm, rmdir, ln, chmod, touch,
           rimraf, del, del-cli, shx, babel, rollup, webpack, esbuild, tsup, tsdown,
           unbuild, swc, vite build, next build, next typegen, svelte-kit sync, nuxt prepare, sphinx-build, mkdocs,
           nyc report, c8 report, nyc check-coverage, c8 check-coverage, coverage, npm, pnpm, yarn, bun run,
           node --run, run-s, run-p, npm-run-all, npm-run-all2, concurrently, turbo, nx, lerna, make, just, tox, nox,
           hatch, uv, poetry, pdm, pipenv, cargo, rustup, go, git]
