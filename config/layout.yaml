# What the name of a file or folder says about it, in any language.

# Not part of the project at all.
skipped_folders:
  - "{.git,.hg,.svn,.jj,.moai,.ralph,.aiwg,.aider.tags.cache.v*,.cache,CMakeFiles,meson-private,.phpunit.cache}"
  - &generated_folders "{node_modules,__pycache__,site-packages,__pypackages__,.tox,.nox,.eggs,htmlcov,.hypothesis,.next,\
    .nuxt,.svelte-kit,.tap,.turbo,.gradle,.nyc_output,*.egg-info,.*_cache}"
# The same, where the folder holds one of these.
skipped_if_holding: [pyvenv.cfg, conda-meta, CACHEDIR.TAG]
# The same, where the folder lies beside a manifest.
output_folders: [build, dist, target, coverage, builddir, "cmake-build-*"]
skipped_files:
  - "{*.log,*.tmp,*.swp,*~,.phpunit.result.cache,.aider.*.history,.aider.chat.history.md}"
  - &generated_files "{*.pyc,*.profraw,*.tsbuildinfo,.coverage,.coverage.*,.DS_Store}"
# What only tools write, and can write again. Nothing else is ever deleted without a copy.
disposable: [*generated_folders, *generated_files]

vendored_folders: [.yarn, _vendor, vendored, third_party, third-party, testdata]
# Only beside a manifest or at the root: src/shop/vendor is source.
vendored_at_home: [vendor]
test_folders: [tests, test, __tests__, __mocks__]
# The same.
auxiliary_folders: ["{example,sample,demo,doc,bench,benchmark,fixture}{,s}", benches, documentation, fuzz, ".*"]

config_files:
  - "*.{toml,ini,cfg}"
  - "{ralph,environment,pnpm-workspace,sgconfig}.{yaml,yml}"
  - "{pyrightconfig,tsconfig*,jsconfig*,biome,.biome,.oxlintrc,.lsp}.{json,jsonc}"
  - "{requirements*.txt,.coveragerc,.flake8,.pylintrc,pylintrc,.gitignore,.eslintrc*,.prettierrc*,.clangd,Makefile,go.sum}"
  - "{*.cmake,CMake*Presets.json,meson.options,meson_options.txt,.clang-format,*.gradle,*.gradle.kts,gradle.properties}"
  - "{maven.config,jvm.config,Gemfile.lock,Rakefile,.rspec-local,.simplecov,.rubocop*.yml,composer.lock,phpstan*.neon*}"
  - "{psalm,phpcs,.phpcs}.xml{,.dist}"
# Hand-written, though no checker reads them.
other_work: ["*.{sql,css,scss,proto,graphql,jinja,j2,tf}"]

# Each entry in one of these has a checker overlook a finding or a file.
suppression_lists:
  - "{eslint-suppressions.json,baseline.json,mypy-baseline.txt,.tsc-baseline.json,.betterer.results}"
  - "{.eslintignore,.biomeignore,.prettierignore,.oxlintignore,.ignore}"
  - "{phpstan-baseline.neon,phpstan-baseline.php,psalm-baseline.xml}"

# A comment near the top of a file that a program wrote.
generated_marks: ["@generated", "DO NOT EDIT"]
