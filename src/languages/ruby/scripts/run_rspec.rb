# frozen_string_literal: true

require_relative 'log'
require 'rspec/core'

module MoaiLoop
  # Logs each example of an rspec run.
  class RSpecFormatter
    RSpec::Core::Formatters.register(self, :start, :example_started, :example_finished, :message, :dump_summary)

    STATUSES = { passed: 'passed', pending: 'skipped' }.freeze

    def initialize(_output)
      @expected = 0
    end

    def start(notification)
      @expected = notification.count
      RSpec.configuration.example_status_persistence_file_path = nil
    end

    # An example with no description gets one as it runs, which may hold an object's address.
    def example_started(notification)
      @name = notification.example.metadata[:full_description].strip
      MoaiLoop.log('started', @name)
    end

    def example_finished(notification)
      example = notification.example
      file = MoaiLoop.relative(example.metadata[:rerun_file_path])
      status = RSpec.configuration.dry_run? ? 'skipped' : STATUSES.fetch(example.execution_result.status, 'failed')
      line = MoaiLoop.line_in(file, example.exception&.backtrace) || example.location_rerun_argument[/\d+$/]
      message = status == 'failed' ? failure(example, file) : ''
      name = @name.empty? ? '(no description)' : @name
      MoaiLoop.log(status, example.metadata[:scoped_id], file, name, line, message, example.location_rerun_argument)
    end

    def message(notification)
      file = notification.message[/An error occurred while loading (\S+?)\.$|While loading (\S+) a /] &&
             Regexp.last_match.captures.compact.first
      return unless file

      file = MoaiLoop.relative(file)
      line = MoaiLoop.line_in(file, notification.message.lines)
      MoaiLoop.log('failed', 0, file, '', line, notification.message.strip, file)
    end

    # With no failure to stop it, a run that leaves examples out was ended by a call of `exit`.
    def dump_summary(summary)
      is_whole = summary.examples.count(&:execution_result) >= @expected &&
                 summary.examples.all? { |example| example.execution_result.status }
      MoaiLoop.log('ended') if is_whole && !$!.is_a?(SystemExit)
    end

    private

    def failure(example, file)
      said = RSpec::Core::Formatters::ExceptionPresenter::Factory.new(example).build.message_lines.join("\n")
      place = MoaiLoop.describe(example.exception, file)[/\nat .*\z/]
      "#{said}#{place}"
    end
  end
end

unless MoaiLoop::ONLY.empty?
  is_left_out = lambda do |name, metadata|
    is_example = metadata.key?(:execution_result)
    is_example && !MoaiLoop.selected?(MoaiLoop.relative(metadata[:rerun_file_path]), name.strip)
  end
  RSpec.configure { |settings| settings.filter_run_excluding(full_description: is_left_out) }
end

# rspec looks in its default folder only if it goes by this name.
$PROGRAM_NAME = 'rspec'
ARGV.replace(%w[--no-color --no-fail-fast --format progress --format MoaiLoop::RSpecFormatter])
ARGV.concat(MoaiLoop.selected_files)
RSpec::Core::Runner.invoke
