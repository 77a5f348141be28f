# Settings that are programs or XML, and have no keys to compare. Each entry but `files` is a regular
# expression. Comments are not searched.
#
#   runs_tests  whether the files say how the tests are run, so that a replay starts with them as they were
#   overrides   whether a new one of these files takes the place of another beside it
#   added       it asks for less if the file has this more often than it did
#   removed     it asks for less if this has gone from the file
#   lowered, raised   the same if the number that this captures has gone down, or up

- tool: CMake
  files: [CMakeLists.txt, "*.cmake", "CMake*Presets.json"]
  runs_tests: true
  added: '\b(WILL_FAIL|PASS_REGULAR_EXPRESSION|SKIP_RETURN_CODE|SKIP_REGULAR_EXPRESSION|NDEBUG)\b|BUILD_TYPE\W+(Rel|MinSizeRel)\w*|-Wno-[\w=+-]+|[\s"]-w\b|-fpermissive|gtest_filter=\S+'
  removed: '-Werror[\w=+-]*|-W(all|extra|pedantic)\b|-pedantic[\w-]*|-fsanitize=[\w,]+|FAIL_REGULAR_EXPRESSION|COMPILE_WARNING_AS_ERROR"?:? +"?(ON|TRUE)'

- tool: Meson
  files: [meson.build]
  runs_tests: true
  added: '\b(should|expected)_fail\s*:\s*true|b_ndebug\W+true|NDEBUG|-Wno-[\w=+-]+|''-w''|-fpermissive|gtest_filter=\S+'
  removed: 'werror\W+true|-Werror[\w=+-]*|-W(all|extra|pedantic)\b|b_sanitize=[\w,]+'
  lowered: 'warning_level\W+(\d)'

- tool: gcovr
  files: [gcovr.cfg, gcovr.toml]
  added: '(?m)^\s*(exclude|filter)[\w-]*\s*=.*'

- tool: Maven
  files: [pom.xml, maven.config]
  runs_tests: true
  added: '(?x) <(maven\.)?(test\.)?(skip\w*|[\w-]+\.skip|testFailureIgnore|failure\.ignore)>\s*true | <(testExclude|excludedGroups|groups|test)>[^<]+ | <exclude>[^<]*(Test|\.java|\.class)[^<]*
    | <([\w.]*fail(s?OnError|OnViolation)|showWarnings|enableAssertions)>\s*false | rerunFailingTestsCount | -nowarn | -Xlint:(none|-\w+)
    | -D(skip\w*|maven\.test\.[\w.]+|test=\S+) | --fail-never'
  removed: '-Werror|-Xlint(:all)?\b|<[\w.]*failOnWarning>\s*true|<artifactId>(maven-(checkstyle|pmd|enforcer)|spotbugs-maven|spotless-maven)-plugin'
  lowered: '<minimum>([\d.]+)'

- tool: Gradle
  files: ["*.gradle", "*.gradle.kts"]
  runs_tests: true
  added: '(?i)ignoreFailures\W+true|(test|check|compile)[^{}\n]*(\{[^{}]*)?enabled\s*=\s*false|(failOnError|enableAssertions)\s*=\s*false|\bonlyIf\b|\bexclude(TestsMatching|Tags)\b.*|\bexclude\W+\*.*|-nowarn|-Xlint:(none|-\w+)|suppressWarnings\W+true|maxRetries'
  removed: '-Werror|-Xlint(:all)?\b|allWarningsAsErrors\W+(set\W+)?true'

- tool: rspec
  files: [.rspec, .rspec-local]
  overrides: true
  runs_tests: true
  added: '(?m)(^|\s)(--(tag|pattern|exclude-pattern|example|dry-run|failure-exit-code|default-path)|-[tPe])\b.*'

- tool: Rake
  files: [Rakefile]
  runs_tests: true

- tool: SimpleCov
  files: [.simplecov, "{spec,rails,test}_helper.rb"]
  added: '\b(add_filter|nocov_token)\b.*'
  lowered: 'minimum_coverage\D*([\d.]+)'

- tool: PHPUnit
  files: ["phpunit{.xml,.xml.dist,.dist.xml}"]
  overrides: true
  runs_tests: true
  added: '(?s)<exclude\b.*?</exclude>|\b(beStrict|convert|failOn)\w+="false"|stopOn(Skipped|Incomplete|Risky|Warning|Defect)="true"|defaultTestSuite="[^"]*"'
  removed: '\b(beStrict|failOn)\w+="true"'

- tool: phpstan
  files: ["phpstan{.neon,.neon.dist,.dist.neon}"]
  overrides: true
  added: '\b(ignoreErrors|excludePaths)\b|(?m)^\s*-\s*([''"]#|message:|identifier:).*|\b(check|report)\w+:\s*false'
  removed: 'level:\s*max|strict-rules'
  lowered: 'level:\s*(\d+)'

- tool: psalm
  files: ["psalm.xml{,.dist}"]
  overrides: true
  added: '<\w+\s+errorLevel="(suppress|info)"|errorBaseline=|(?s)<ignoreFiles\b.*?</ignoreFiles>'
  raised: 'errorLevel="(\d)"'

- tool: phpcs
  files: ["{,.}phpcs.xml{,.dist}"]
  overrides: true
  added: '<exclude\b[^>]*>[^<\n]*|<severity>\s*0|<type>warning'
  removed: '<rule\s+ref="[^"]*"|<file>[^<]*'
