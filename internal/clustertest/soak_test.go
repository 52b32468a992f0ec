//go:build long && soak

package clustertest

import "testing"

// This takes about a quarter of an hour, and so has a build tag that CI does not set.
func TestAThousandFaultsAtRandomMoments(t *testing.T) { strikeMany(t, 1000) }
