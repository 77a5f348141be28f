# frozen_string_literal: true

# Compiles each file that standard input names, as `ruby -c` does, and prints the first error of each.
$VERBOSE = nil
errors = $stdin.each_line(chomp: true).filter_map do |path|
  RubyVM::InstructionSequence.compile(File.read(path, encoding: 'utf-8'), path)
  nil
rescue SyntaxError => e
  said = e.message.scrub
  line, message = said.match(/^#{Regexp.escape(path)}:(\d+): (.*)/)&.captures
  # Prism gives the reason under an excerpt of the code.
  message = said[/^\s*\|\s*\^~* (.*)/, 1] || message || said.lines.first.chomp
  "#{path}:#{line || 1}: error: #{message} [syntax]"
end
puts errors
exit errors.empty?
