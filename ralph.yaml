# yaml-language-server: $schema=config/ralph.schema.json
ralph:
  exclude:
    # Faulty on purpose.
    - fixtures/
    # It only describes the wheel, and makes this no Python project.
    - pyproject.toml
  loop:
    completion:
      zero_warnings: true
