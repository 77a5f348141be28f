# frozen_string_literal: true

require_relative 'log'

# Loads the test files as Rake's test task does. Their framework then runs them as Ruby exits.
module MoaiLoop
  # Where a test is, and what it is called. A spec's method has a number ahead of its description.
  class Test
    def initialize(owner, method_name)
      path, @line = owner.instance_method(method_name).source_location
      # A method that a module or a macro defines belongs to the file of its class.
      @file = [MoaiLoop.relative(path || ''), FILE_OF_CLASS[owner]].find { |file| FILES.include?(file) }
      @file ||= MoaiLoop.relative(path || '')
      @method_name = method_name.to_s
      @name = "#{owner} #{@method_name.sub(/^test_\d{4}_/, '')}"
    end

    attr_reader :name

    def selected?
      MoaiLoop.selected?(@file, @name)
    end

    def log(status, message = '', backtrace = [])
      line = MoaiLoop.line_in(@file, backtrace) || @line
      MoaiLoop.log(status, @line, @file, @name, line, message, @file, '-n', @method_name)
    end

    def log_error(error)
      log('failed', MoaiLoop.describe(error, @file), error.backtrace)
    end
  end

  # Every result passes through the outermost reporter, whichever others a project installs.
  module MinitestReporter
    def prerecord(owner, method_name)
      test = Test.new(owner, method_name)
      (@moai_loop_tests ||= {})[[owner.name, method_name.to_s]] = test
      MoaiLoop.log('started', test.name)
      super
    end

    def record(result)
      test = @moai_loop_tests&.[]([result.klass, result.name.to_s])
      MinitestReporter.log(test, result) if test && equal?(MinitestReporter.outermost(self))
      super
    end

    def report
      MoaiLoop.log('ended') if equal?(MinitestReporter.outermost(self))
      super
    end

    def start
      MinitestReporter.outermost(self)
      super
    end

    def self.outermost(first)
      @outermost ||= first
    end

    def self.log(test, result)
      failure = result.failure
      return test.log(failure ? 'skipped' : 'passed') if failure.nil? || result.skipped?
      return test.log_error(failure.error) if result.error?

      test.log('failed', failure.message, failure.backtrace)
    end
  end

  # Has minitest run only the selected tests.
  module MinitestSelection
    def runnable_methods
      super.select { |name| Test.new(self, name).selected? }
    end
  end

  # Logs each test of test-unit, by the faults that it adds to the result.
  module TestUnitCase
    def run(result, *, **)
      test = Test.new(self.class, method_name)
      return unless test.selected?

      MoaiLoop.log('started', test.name)
      known = result.faults.size
      super.tap { TestUnitCase.log(test, result.faults.drop(known)) }
    end

    def self.log(test, faults)
      failure = faults.find { |fault| fault.is_a?(::Test::Unit::Failure) || fault.is_a?(::Test::Unit::Error) }
      return test.log('failed', failure.message, failure.location) if failure

      test.log(faults.all?(::Test::Unit::Notification) ? 'passed' : 'skipped')
    end
  end

  # Marks the end of a run of test-unit.
  module TestUnitRunner
    def run(*)
      super.tap { MoaiLoop.log('ended') }
    end
  end

  def self.test_classes
    roots = [(Minitest::Runnable if defined?(Minitest::Runnable)), (::Test::Unit::TestCase if test_unit?)].compact
    roots.flat_map { |root| ObjectSpace.each_object(root.singleton_class).to_a }
  end

  def self.test_unit?
    defined?(::Test::Unit::AutoRunner)
  end

  def self.load_file(file)
    require File.expand_path(file)
  rescue ScriptError, StandardError => e
    log_load_failure(file, e)
  ensure
    test_classes.each { |owner| FILE_OF_CLASS[owner] ||= file }
  end

  FILES = orders('files')
  # A class can be told by its identity even if a test gives it a name that another has.
  FILE_OF_CLASS = {}.compare_by_identity

  $LOAD_PATH.unshift(*%w[lib test spec .].map { |folder| File.expand_path(folder) })
  (ONLY.empty? ? FILES : selected_files).each { |file| load_file(file) }

  if test_unit?
    ::Test::Unit::TestCase.prepend(TestUnitCase)
    ::Test::Unit::AutoRunner.prepend(TestUnitRunner)
  elsif defined?(Minitest::Runnable)
    Minitest::CompositeReporter.prepend(MinitestReporter)
    Minitest::Test.singleton_class.prepend(MinitestSelection) unless ONLY.empty?
    Minitest.autorun
  else
    log('ended')
  end
end
