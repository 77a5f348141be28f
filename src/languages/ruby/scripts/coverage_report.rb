# frozen_string_literal: true

module MoaiLoop
  # Writes the coverage of a test run as LCOV. It is SimpleCov's result, with the project's filters,
  # where SimpleCov can be loaded. Otherwise it is Ruby's own count, which SimpleCov only presents.
  module CoverageReport
    # Keeps SimpleCov's own reports out of the project, and earlier runs out of its result.
    module OutsideProject
      def coverage_path
        MoaiLoop::FOLDER
      end
    end

    # Ruby refuses to start counting twice, and the project may start SimpleCov as well.
    module StartOnce
      def start(*, **); end
    end

    class << self
      def redirect_simplecov
        name_of = Module.instance_method(:name)
        TracePoint.trace(:class) do |trace|
          next unless name_of.bind_call(trace.self) == 'SimpleCov'

          trace.self.singleton_class.prepend(OutsideProject)
          trace.disable
        end
      end

      def start(sources)
        require 'coverage'
        # A gemspec loads the gem's version before anything can count.
        uncountable = sources & $LOADED_FEATURES
        Coverage.start(lines: true, branches: true)
        Coverage.singleton_class.prepend(StartOnce)
        # Hooks run in reverse order, so this one follows minitest's and SimpleCov's.
        at_exit { write(sources, uncountable) if Process.pid == MoaiLoop::PROCESS }
        start_simplecov
      end

      private

      def start_simplecov
        require 'simplecov'
        SimpleCov.start { formatter SimpleCov::Formatter::SimpleFormatter } unless SimpleCov.running
        @has_simplecov = true
      rescue LoadError
        @has_simplecov = false
      end

      def write(sources, uncountable)
        counts = @has_simplecov ? counts_of_simplecov : Coverage.peek_result.transform_values { |file| file[:lines] }
        File.open(File.join(MoaiLoop::FOLDER, 'coverage.lcov'), 'w') do |report|
          sources.each do |path|
            lines = counts[path] || (uncountable.include?(path) ? [] : lines_of_unloaded(path))
            write_record(report, path, lines)
          end
        end
      end

      def write_record(report, path, lines)
        report.puts "SF:#{path}"
        lines.each.with_index(1) { |count, line| report.puts "DA:#{line},#{count}" if count }
        report.puts 'end_of_record'
      end

      def counts_of_simplecov
        SimpleCov.result.files.to_h do |file|
          [file.filename, file.lines.map { |line| line.skipped? ? nil : line.coverage }]
        end
      end

      def lines_of_unloaded(path)
        filtered?(path) ? [] : Coverage.line_stub(path)
      rescue SyntaxError
        []
      end

      def filtered?(path)
        return false unless @has_simplecov

        SimpleCov.filtered([SimpleCov::SourceFile.new(path, { 'lines' => [] })]).empty?
      end
    end

    redirect_simplecov
    sources = MoaiLoop.orders('sources')
    start(sources) if sources
  end
end
