# frozen_string_literal: true

# Does what `bundle exec` does, and leaves Gemfile.lock as it is.
ENV['BUNDLE_GEMFILE'] = File.expand_path('Gemfile')
require 'bundler'
Bundler::Definition.no_lock = true
require 'bundler/setup'
