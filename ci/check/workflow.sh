#!/usr/bin/env bash
# The workflows that users copy are valid.
exec actionlint ci/github/*.yml
