//! Healthy, fully covered projects in C, C++, Java, Ruby and PHP. Each adds with `a + b`.

use super::{Project, tools};

const POM: &str = "<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId>
  <artifactId>app</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-engine</artifactId>
      <version>debian</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
  <build>
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
      <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
      <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
    </plugins>
  </build>
</project>
";

const GRADLE_BUILD: &str = "plugins { id 'java' }
dependencies { testImplementation fileTree(dir: 'REPOSITORY', includes: [
    'org/junit/*/*-api/debian/*.jar', 'org/junit/jupiter/*-engine/debian/*.jar', 'org/junit/platform/*-engine/debian/*.jar',
    'org/junit/*/*-commons/debian/*.jar', 'org/junit/*/*-launcher/debian/*.jar', 'org/opentest4j/*/debian/*.jar',
    'org/apiguardian/*/debian/*.jar']) }
test { useJUnitPlatform() }
";

/// Java starts far faster with only its simplest compiler.
const QUICK_JAVA: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto";

impl Project {
    fn c_source(&self) {
        self.write(
            "src/core.h",
            "#ifdef __cplusplus\nextern \"C\"\n#endif\nint add(int a, int b);\n",
        );
        self.write(
            "src/core.c",
            "#include \"core.h\"\n\nint add(int a, int b) {\n  return a + b;\n}\n",
        );
        self.write(
            "tests/test_core.c",
            "#include <assert.h>\n#include \"core.h\"\n\nvoid test_adds(void) {\n  assert(add(1, 2) == 3);\n}\n\n\
             int main(void) {\n  test_adds();\n}\n",
        );
    }

    /// Its test is a plain program. GoogleTest and Catch2 can be found too.
    pub fn cmake(self) -> Self {
        self.c_source();
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nenable_testing()\n\
             file(GLOB sources src/*.c)\nadd_library(core ${sources})\ntarget_include_directories(core PUBLIC src)\n\
             add_executable(test_core tests/test_core.c)\ntarget_link_libraries(test_core core)\n\
             add_test(NAME core COMMAND test_core)\n",
        );
        self.var("CMAKE_PREFIX_PATH", tools().join("c/usr"))
    }

    pub fn meson(self) -> Self {
        self.c_source();
        self.write(
            "meson.build",
            "project('app', 'c')\ncore = static_library('core', 'src/core.c')\n\
             test('core', executable('test_core', 'tests/test_core.c', link_with: core, include_directories: 'src'))\n",
        );
        self
    }

    /// Writes a class and its test into a module's folder.
    pub fn java_source(&self, module: &str) {
        self.write(
            &format!("{module}/src/main/java/shop/Core.java"),
            "package shop;\n\npublic interface Core {\n  static int add(int a, int b) {\n    return a + b;\n  }\n}\n",
        );
        self.write(
            &format!("{module}/src/test/java/shop/CoreTest.java"),
            "package shop;\n\nimport org.junit.jupiter.api.*;\n\nclass CoreTest {\n  @Test\n  void adds() {\n    \
             Assertions.assertEquals(3, Core.add(1, 2));\n  }\n}\n",
        );
    }

    pub fn write_pom(&self) {
        self.write("pom.xml", POM);
        let repository = tools().join("maven/repository");
        self.write(
            ".mvn/maven.config",
            format!("-o\n-Dmaven.repo.local={}\n", repository.display()),
        );
        self.write(".mvn/jvm.config", QUICK_JAVA);
    }

    pub fn maven(self) -> Self {
        self.write_pom();
        self.java_source(".");
        self
    }

    /// The daemon ends soon after the test does.
    pub fn write_gradle_build(&self) {
        let repository = tools().join("maven/repository");
        self.write(
            "build.gradle",
            GRADLE_BUILD.replace("REPOSITORY", repository.to_str().unwrap()),
        );
        self.write("settings.gradle", "rootProject.name = 'app'\n");
        let settings =
            format!("org.gradle.daemon.idletimeout=15000\norg.gradle.jvmargs={QUICK_JAVA}\n");
        self.write("gradle.properties", settings);
        self.write(
            "../home/.m2/settings.xml",
            format!("<localRepository>{}</localRepository>", repository.display()),
        );
    }

    pub fn gradle(self) -> Self {
        self.write_gradle_build();
        self.java_source(".");
        self
    }

    fn ruby_source(&self) {
        self.write("lib/core.rb", "module Core\n  def self.add(a, b)\n    a + b\n  end\nend\n");
    }

    pub fn rspec(self) -> Self {
        self.ruby_source();
        self.write("Gemfile", "gem 'rspec'\ngem 'simplecov'\n");
        self.write(
            "spec/core_spec.rb",
            "require 'core'\n\nRSpec.describe Core do\n  it 'adds' do\n    expect(Core.add(1, 2)).to eq(3)\n  end\nend\n",
        );
        self
    }

    pub fn minitest(self) -> Self {
        self.ruby_source();
        self.write(
            "test/core_test.rb",
            "require 'minitest/autorun'\nrequire 'core'\n\nclass CoreTest < Minitest::Test\n  def test_adds\n    \
             assert_equal 3, Core.add(1, 2)\n  end\nend\n",
        );
        self
    }

    pub fn phpunit(self) -> Self {
        self.write("composer.json", r#"{"autoload": {"psr-4": {"Shop\\": "src/"}}}"#);
        self.write(
            "phpunit.xml",
            "<phpunit bootstrap=\"vendor/autoload.php\">\n  <testsuite name=\"all\"><directory>tests</directory></testsuite>\n</phpunit>\n",
        );
        self.write(
            "src/Core.php",
            "<?php\n\nnamespace Shop;\n\nclass Core\n{\n    public static function add($a, $b)\n    {\n        return $a + $b;\n    }\n}\n",
        );
        self.write(
            "tests/CoreTest.php",
            "<?php\n\nclass CoreTest extends PHPUnit\\Framework\\TestCase\n{\n    public function testAdds()\n    {\n        \
             $this->assertSame(3, Shop\\Core::add(1, 2));\n    }\n}\n",
        );
        self.sh("composer -q dump-autoload && echo '*' > vendor/.gitignore");
        self
    }
}
