# yaml-language-server: $schema=config/ralph.schema.json
ralph:
  # Faulty on purpose.
  exclude: [fixtures/]
  loop:
    completion:
      zero_warnings: true
