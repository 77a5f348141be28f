AllCops:
  TargetRubyVersion: 2.7
  NewCops: enable
  SuggestExtensions: false
  Include: [src/**/*.rb]

Metrics/AbcSize:
  Max: 35

# The longer names need a library, which would then be loaded for the code under test too.
Style/SpecialGlobalVars:
  Enabled: false
