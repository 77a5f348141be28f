# frozen_string_literal: true

# Prints the folder with the programs of each gem that moai-loop can use, and where gems are listed.
%w[rspec-core minitest test-unit rubocop].each do |name|
  found = Gem.loaded_specs[name] || Gem::Specification.find_all_by_name(name).first
  puts "#{name}\t#{found.bin_dir}" if found
end
Gem.path.each { |folder| puts "specifications\t#{File.join(folder, 'specifications')}" }
