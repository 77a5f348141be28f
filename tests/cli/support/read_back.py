"""Reads moai-loop's reports with other people's readers, and prints what they found as JSON.

read_back.py junit|markdown FILE
read_back.py schema SCHEMA FILE...
read_back.py step ACTION NAME
"""

import json
import sys
from pathlib import Path

import jsonschema
import yaml
from junitparser import JUnitXml
from markdown_it import MarkdownIt


def load(path):
    text = Path(path).read_text()
    return yaml.safe_load(text) if path.endswith(("yaml", "yml")) else json.loads(text)


def junit(path):
    cases = (case for suite in JUnitXml.fromfile(path) for case in suite)
    return {case.name: [type(result).__name__ for result in case.result] for case in cases}


def markdown(path):
    return MarkdownIt("commonmark").render(Path(path).read_text())


def schema(rules, *paths):
    validator = jsonschema.validators.validator_for(load(rules))
    validator.check_schema(load(rules))
    errors = (error for path in paths for error in validator(load(rules)).iter_errors(load(path)))
    return [error.message for error in errors]


def step(action, name):
    return next(step["run"] for step in load(action)["runs"]["steps"] if step["name"] == name)


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
