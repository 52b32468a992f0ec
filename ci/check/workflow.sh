#!/usr/bin/env bash
# The workflow that users copy is valid.
exec actionlint ci/github/*.yml
