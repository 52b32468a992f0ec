#!/usr/bin/env bash
# The published reports are what the stored results give today.
exec ci/reports.sh --check
