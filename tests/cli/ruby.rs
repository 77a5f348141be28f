//! Bundler, SimpleCov and rubocop.

#[test]
fn coverage_is_simplecovs_own_figure_with_the_projects_filters() {
    let project = project!("ruby").rspec();
    project.append(
        "lib/core.rb",
        "def half(a)\n  a / 2\nend\n# :nocov:\ndef never\n  1\nend\n# :nocov:\n",
    );
    project.write("lib/legacy.rb", "puts 1\n");
    project.write(".rspec", "--require spec_helper\n");
    project.write(
        "spec/spec_helper.rb",
        "require 'simplecov'\nSimpleCov.start do\n  add_filter %w[spec legacy]\nend\n",
    );
    project.run("check --only coverage").exits(1).says("80% (4 of 5 lines").says("lib/core.rb:7");
    assert!(!project.has("coverage") && !project.has("Gemfile.lock"));
    full_only!();
    assert!(project.sh("bundle exec rspec").contains("4 / 5 LOC"));
    project.write("lib/unloaded.rb", "def one\n  1\nend\n");
    project.run("check --only coverage").exits(1).says("(4 of 7 lines");
}

#[test]
fn the_runner_loads_no_library_that_the_code_forgot_to_require() {
    let project = project!("ruby").rspec();
    project.sh("rm Gemfile");
    project.append("lib/core.rb", "$PID.succ\n");
    project.run("check --only tests").exits(1).says("succ");
}

#[test]
fn a_gem_that_is_not_installed_is_unknown() {
    let project = project!("ruby").rspec();
    project.append("Gemfile", "gem 'absent'\n");
    project.run("check").exits(3).says("bundle install");
}

#[test]
fn rspec_and_minitest_both_run_and_the_rakefile_says_which_files() {
    full_only!();
    let project = project!("ruby").rspec().minitest();
    project.append("Gemfile", "gem 'minitest'\n");
    project.run("check --include-coverage").exits(0).says("2/2 passing").says("(3 of 3 lines");
    project.write(
        "test/cases/sums.rb",
        "require 'minitest/autorun'\ndescribe('Sums') { it('fail') { _(1).must_equal 2 } }\n",
    );
    project.write("Rakefile", "Rake::TestTask.new do |t|\n  t.pattern = 'test/cases/*.rb'\nend\n");
    project.run("check").exits(1).says("1/2 passing").says("test/cases/sums.rb:2");
}

#[test]
fn rubocop_judges_new_offences_and_lays_code_out() {
    full_only!();
    let project = project!("ruby").minitest();
    project.write(
        ".rubocop.yml",
        "AllCops: {DisabledByDefault: true}\nLayout/SpaceAroundOperators: {Enabled: true}\n",
    );
    let project = project.committed();
    project.replace("lib/core.rb", "a + b", "a+b");
    project.run("check").exits(1).says("lib/core.rb:3").says("Layout/SpaceAroundOperators");
    project.replace("lib/core.rb", "a+b", "a+b # rubocop:disable Layout");
    project.run("check --integrity").exits(1).says("a new `rubocop:disable Layout` hides");
    project.replace("lib/core.rb", " # rubocop:disable Layout", "");
    project.run("fix").exits(0);
    assert_eq!(project.sh("git diff"), "");
}

#[test]
fn white_space_in_a_here_document_is_content() {
    let project = project!("ruby").minitest();
    let text = "A = <<~TEXT\n  one  \nTEXT\n__END__\ntwo  \n";
    project.write("lib/text.rb", format!("B = 1  \n{text}"));
    project.run("fix lib/text.rb").exits(0);
    assert_eq!(project.read("lib/text.rb"), format!("B = 1\n{text}"));
}
