# frozen_string_literal: true

# The orders that moai-loop gives a test run, and the log that it reads afterwards. No library is
# loaded here, since the tests would then pass without loading it themselves.
module MoaiLoop
  FOLDER = ENV.delete('MOAI_LOOP_OUT')
  ROOT = Dir.pwd
  PROCESS = Process.pid
  LOG = File.open(File.join(FOLDER, 'log'), 'ab').tap { |file| file.sync = true }

  def self.orders(name)
    file = File.join(FOLDER, name)
    File.exist?(file) ? File.readlines(file, chomp: true, encoding: 'utf-8') : nil
  end

  ONLY = orders('only')

  def self.selected_files
    ONLY.map { |selected| selected.split("\t").first }.uniq
  end

  def self.selected?(file, name)
    ONLY.empty? || ONLY.include?(file) || ONLY.include?("#{file}\t#{name.tr("\n", ' ')}")
  end

  def self.log(*fields)
    # A test may fork, and its child then runs the same hooks as it exits.
    return unless Process.pid == PROCESS

    escaped = fields.map { |field| field.to_s.b.gsub(/[%\t\r\n]/n) { |sign| format('%%%02X', sign.ord) } }
    LOG.write("#{escaped.join("\t")}\n")
  end

  def self.relative(path)
    File.expand_path(path, ROOT).delete_prefix("#{ROOT}/")
  end

  # The line of the file that the backtrace passes through first.
  def self.line_in(file, backtrace)
    backtrace.to_a.filter_map { |frame| frame[/#{Regexp.escape(file)}:(\d+)/, 1] }.first
  end

  # Says what was raised, and where in the project if that is not the test's own file.
  def self.describe(error, file)
    frame = error.backtrace.to_a.find { |place| place.start_with?("#{ROOT}/") && !place.include?('/vendor/') }
    place = frame && !frame.include?(file) ? "\nat #{frame}" : ''
    "#{error.class}: #{error.message}#{place}"
  end

  def self.log_load_failure(file, error)
    line = line_in(file, [error.message, *error.backtrace])
    log('failed', 0, file, '', line, describe(error, file), file)
  end
end

require_relative 'coverage_report'
