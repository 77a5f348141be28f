AllCops:
  TargetRubyVersion: 2.7
  NewCops: enable
  SuggestExtensions: false
  Include: [src/**/*.rb]

Metrics/AbcSize:
  Max: 35
